"""A cell's headline over its attempts. They ran at different times, so the ratios are unpaired."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kernelsweep.analysis.rows import Row
from kernelsweep.model.results import BenchmarkResult, CellResult, GroupResult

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
    def __init__(self, benchmark: BenchmarkResult) -> None:
        # By the names of a cell's axes and then their values, since an older release had fewer axes.
        self._cells: defaultdict[Any, defaultdict[Any, list[Any]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for attempt in benchmark.earlier:
            for cell in attempt.cells:
                if set(cell.axes) <= set(benchmark.about.axes):
                    self._cells[tuple(cell.axes)][tuple(cell.axes.values())].append((cell, attempt))

    def rows(self, cell: CellResult, group: GroupResult) -> Iterator[Row]:
        """Oldest first. `ratio` is to the attempt before on the same hardware: hardware is never pooled."""
        earlier = [
            pair
            for axes, found in self._cells.items()
            for pair in found.get(tuple(cell.axes.get(a) for a in axes), ())
        ]
        standing = [
            (past, one.attempt, one.machine)
            for past, one in (*earlier, (cell, group))
            if past.rounds and one.attempt and one.machine
        ]
        if len(standing) < 2 or cell.is_control:
            return
        headline = standing[-1][0].metrics[0]
        previous: dict[tuple[str, str], float] = {}
        for past, attempt, machine in sorted(standing, key=lambda one: one[1].started):
            if headline not in past.metrics:
                continue
            values = past.values[headline.name]
            hardware, median = (machine.cpu, machine.gpu), statistics.median(values)
            commit = (past.build and past.build.commit) or attempt.project_commit
            ratio = median / previous[hardware] if previous.get(hardware) else None
            numbers = (median, min(values), max(values), len(values), ratio, False, past is cell)
            row = (
                attempt.started,
                *hardware,
                commit,
                headline.name,
                headline.unit,
                *numbers,
                attempt.source,
            )
            yield dict(zip(COLUMNS, row, strict=True))
            previous[hardware] = median
