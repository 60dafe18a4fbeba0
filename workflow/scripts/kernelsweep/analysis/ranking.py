"""Two sets of logs side by side, and many logs as one grid."""

import statistics
from collections.abc import Sequence

from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.results import BenchmarkInfo, CellResult

_SIDES = ("before", "after")
COLUMNS = (
    "rank", "metric", "baseline", "candidate", "speedup", "ratio", "unit",
    *(f"{side}{part}" for side in _SIDES for part in ("", "_min", "_max", "_runs")),
    "beyond_spread",
)  # fmt: skip
MOST_PIVOT_COLUMNS = 24


def _speedup(found: Comparison) -> float:
    return 1 / found.ratio if found.judged.better == "lower" else found.ratio


def ranked(comparisons: Sequence[Comparison]) -> list[tuple[Comparison, Row]]:
    """The headline comparisons, from the largest loss to the largest gain."""
    usable = [
        c for c in comparisons if c.is_headline and c.ratio > 0 and c.judged.better != "unknown"
    ]
    rows = []
    for rank, found in enumerate(sorted(usable, key=_speedup), 1):
        row: Row = {"rank": rank, "metric": found.metric, "unit": found.judged.unit}
        row |= {"speedup": _speedup(found), "ratio": found.ratio}
        before, after = (cell.values[found.metric] for cell in (found.baseline, found.candidate))
        for side, own in zip(_SIDES, (before, after), strict=True):
            row |= {side: statistics.median(own), f"{side}_runs": len(own)}
            row |= {f"{side}_min": min(own), f"{side}_max": max(own)} if len(own) > 1 else {}
        if len(before) > 1 and len(after) > 1:
            row["beyond_spread"] = max(before) < min(after) or max(after) < min(before)
        rows.append((found, row))
    return rows


def pivot_axis(about: BenchmarkInfo, cells: Sequence[CellResult]) -> str | None:
    """The axis whose values are the grid's columns."""
    axis = "backend" if {"process", "backend"} <= set(about.axes) else about.compare
    values = {cell.axes[axis] for cell in cells} if axis else set()
    return axis if 1 < len(values) <= MOST_PIVOT_COLUMNS else None


def pivot(cells: Sequence[CellResult], axis: str) -> list[tuple[CellResult, Row]]:
    """The medians of the headline: a row for each setting of the other axes, with its first cell."""
    rows: dict[object, tuple[CellResult, Row]] = {}
    for cell in (cell for cell in cells if cell.rounds):
        metric, others = cell.metrics[0], [v for a, v in cell.axes.items() if a != axis]
        first: Row = {"metric": metric.name, "unit": metric.unit}
        _, row = rows.setdefault((*others, metric.name, metric.unit), (cell, first))
        row[f"{axis}={cell.axes[axis]}"] = statistics.median(cell.values[metric.name])
    return list(rows.values())
