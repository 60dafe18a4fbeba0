"""A search's answer, as verdicts and as rows for its own tables."""

import itertools
import math
from collections.abc import Sequence

from kernelsweep.analysis import changes, race
from kernelsweep.analysis.levels import sign_of
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.results import BenchmarkInfo, CellResult

_Answer = tuple[
    list[Comparison], list[tuple[str, CellResult, Row]]
]  # a row with its table and cell


def _best(cells: Sequence[CellResult], about: BenchmarkInfo, candidates: float) -> _Answer:
    if not (ranked := race.standings(cells)):
        return [], []
    return race.gain(cells, ranked[0].index, about.margin, candidates), [
        ("best", cells[one.index], race.row_of(cells[one.index], one, rank))
        for rank, one in enumerate(ranked, 1)
    ]


def _changes(cells: Sequence[CellResult], about: BenchmarkInfo, candidates: float) -> _Answer:
    if not (history := changes.history_of(cells, about.margin)):
        return [], []
    comparisons, rows = list[Comparison](), list[tuple[str, CellResult, Row]]()
    for gap, kind, found in changes.checked(cells, history, about.margin, candidates):
        comparisons += found
        previous, commit = (str(cells[i].axes[about.compare or ""]) for i in (gap.first, gap.last))
        for one in found[:1]:
            row: Row = {"commit": commit, "previous": previous, "kind": kind}
            row |= {**vars(one), "subject": about.subjects.get(commit)}
            rows += [("changes", cells[gap.last], row)] * (one.verdict in ("faster", "slower"))
    indices = history.levels.indices
    levels = itertools.accumulate((gap.shift for gap in history.gaps), initial=0.0)
    named = {id(cell) for _, cell, row in rows if row["kind"] != changes.Kind.DRIFT}
    bounds = {gap.last: math.expm1(min(gap.at_most, 9)) for gap in history.gaps}
    for index, level in zip(indices, levels, strict=True):
        unseen = None if id(cells[index]) in named else bounds.get(index)
        ratio = math.exp(sign_of(cells[index]) * level)
        rows.append(("levels", cells[index], {"place": index, "level": ratio, "unseen": unseen}))
    return comparisons, rows


ANSWERS = {"best": _best, "changes": _changes}
