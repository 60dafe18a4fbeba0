"""Which cells the next round of `find: changes` holds."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kernelsweep.analysis import changes
from kernelsweep.analysis.changes import Gap
from kernelsweep.analysis.stopping import HEADROOM
from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.attempt import Goal, NextRound
from kernelsweep.model.results import CellResult

FIRST_CELLS = 9  # spread evenly, so that a loss which follows a gain is seen


def _halving(cells: Sequence[CellResult], first: int, last: int) -> Iterator[int]:
    """The middle of the untried cells beside each end. Those between two that failed are left alone."""
    for end, step in ((first, 1), (last, -1)):
        inside = range(end + step, first + last - end, step)
        untried = list(itertools.takewhile(lambda index: cells[index].is_waiting, inside))
        if untried and 0 <= end < len(cells):
            yield sorted(untried)[len(untried) // 2]


def _ends(gaps: Iterable[Gap]) -> list[int]:
    return sorted({index for gap in gaps for index in (gap.first, gap.last)})


def _has_faded(gap: Gap, check: Comparison) -> bool:
    """Such a lead was probably chance, and would take many rounds to clear."""
    is_small = abs(math.log(max(check.ratio, 1e-9))) < abs(gap.shift) / 2
    return is_small and check.rounds >= 2 * changes.FEWEST_PAIRS


def next_in_history(cells: Sequence[CellResult], spent_s: float, goal: Goal) -> NextRound:
    history = changes.history_of(cells, goal.margin)
    if not history:
        grid = np.linspace(0, len(cells) - 1, FIRST_CELLS).round().astype(int).tolist()
        return NextRound([index for index in dict.fromkeys(grid) if cells[index].is_waiting])
    checked = changes.checked(cells, history, goal.margin, goal.candidates * HEADROOM)
    is_short = [gap for gap, _, found in checked if (found[0].rounds if found else 0) < goal.rounds]
    if spent_s >= goal.budget_s:
        return NextRound(_ends(is_short if goal.rounds > 1 else ()), confirms=True)

    # Besides the gaps that differ, the ends may have failed, and hide some cells that run.
    tried = history.levels.indices
    spans = [(gap.first, gap.last) for gap in history.gaps if gap.differs(goal.margin)]
    spans += [(-1, tried[0]), (tried[-1], len(cells))]
    if entering := {i: span for span in spans for i in _halving(cells, *span)}:
        beside = {index for span in entering.values() for index in span} & set(tried)
        return NextRound(sorted(entering.keys() | beside))

    still_open = [gap for gap in history.gaps if gap.is_open(goal.margin)]
    undecided = [
        gap
        for gap, _, found in checked
        if not found or (found[0].rounds_needed and not (still_open and _has_faded(gap, found[0])))
    ]
    # Checking and looking further share the samples evenly.
    checks = sum(len(cell.confirming) for cell in cells)
    if (undecided or is_short) and (not still_open or 2 * checks <= sum(c.rounds for c in cells)):
        return NextRound(_ends(undecided + is_short), confirms=True)
    if young := [gap for gap in still_open if gap.pairs < changes.FEWEST_PAIRS]:
        return NextRound(_ends(young))
    # One gap at a time, so that its two samples follow each other at once.
    return NextRound(_ends(sorted(still_open, key=lambda gap: gap.at_most)[-1:]))
