"""Ratios between cells that did not run in shuffled rounds. They get no interval and no verdict."""

import math
import statistics
from collections.abc import Iterator, Sequence

from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.results import CellResult


def unpaired(cells: Sequence[CellResult]) -> Iterator[Comparison]:
    """Compare each cell that has values with the first cell that has any."""
    baseline, *others = [cell for cell in cells if cell.rounds] or [CellResult({})]
    for candidate in others:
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
