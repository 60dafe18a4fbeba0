"""Ratios between cells that did not run in shuffled rounds. They get no interval and no verdict."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence

from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.results import PREVIOUS, CellResult


def _pairs(
    cells: Sequence[CellResult], compare: str = "", against: str | None = None
) -> list[tuple[CellResult, CellResult]]:
    """Each baseline with its candidate, of the cells that have values. By default the first is it."""
    having = [cell for cell in cells if cell.rounds]
    if against == PREVIOUS:
        return list(itertools.pairwise(having))
    first = [cell for cell in having if against in (None, cell.axes.get(compare))][:1]
    return [(baseline, cell) for baseline in first for cell in having if cell is not baseline]


def unpaired(
    cells: Sequence[CellResult], compare: str = "", against: str | None = None
) -> Iterator[Comparison]:
    for baseline, candidate in _pairs(cells, compare, against):
        for metric in baseline.metrics:
            if metric.better and metric in candidate.metrics:
                before, after = (
                    statistics.median(cell.values[metric.name]) for cell in (baseline, candidate)
                )
                ratio = after / before if before > 0 else 0
                ratio = ratio if 0 < ratio < math.inf else math.nan
                yield Comparison(
                    metric,
                    baseline,
                    candidate,
                    min(baseline.rounds, candidate.rounds),
                    ratio,
                    paired=False,
                )
