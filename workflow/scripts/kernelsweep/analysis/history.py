"""A cell's headline over its attempts. They ran at different times, so the ratios are unpaired."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kernelsweep.analysis.machines import describe
from kernelsweep.analysis.results import BenchmarkResults, GroupResults
from kernelsweep.logs.attempt import CellValues

COLUMNS = (
    "started",
    "cpu",
    "gpu",
    "commit",
    "metric",
    "unit",
    "median",
    "min",
    "max",
    "rounds",
    "ratio",
    "paired",
    "current",
    "source",
)


class Past:
    def __init__(self, benchmark: BenchmarkResults) -> None:
        # By the names of a cell's axes and then their values, since an older release had fewer axes.
        self._cells: defaultdict[Any, defaultdict[Any, list[Any]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for attempt in benchmark.earlier:
            for cell in attempt.cells:
                if set(cell.axes) <= set(benchmark.about.axes):
                    self._cells[tuple(cell.axes)][tuple(cell.axes.values())].append((cell, attempt))

    def rows(self, cell: CellValues, group: GroupResults) -> Iterator[dict[str, Any]]:
        """Oldest first. `ratio` is to the attempt before on the same hardware: hardware is never pooled."""
        earlier = [
            pair
            for axes, found in self._cells.items()
            for pair in found.get(tuple(cell.axes[a] for a in axes), ())
        ]
        standing = [(past, attempt) for past, attempt in (*earlier, (cell, group)) if past.rounds]
        if len(standing) < 2 or cell.is_control:
            return
        headline = standing[-1][0].metrics[0]
        previous: dict[tuple[str, str], float] = {}
        for past, one in sorted(standing, key=lambda pair: pair[1].attempt["started"]):
            if headline not in past.metrics or not one.machine:
                continue
            machine, values = describe(one.machine), past.values[headline.name]
            hardware, median = (machine["cpu"], machine["gpu"]), statistics.median(values)
            commit = past.builds.get("kernel", {}).get("commit") or one.attempt["project_commit"]
            ratio = median / previous[hardware] if previous.get(hardware) else None
            numbers = (median, min(values), max(values), len(values), ratio, False, one is group)
            row = (
                one.attempt["started"],
                *hardware,
                commit,
                headline.name,
                headline.unit,
                *numbers,
                one.attempt["source"],
            )
            yield dict(zip(COLUMNS, row, strict=True))
            previous[hardware] = median
