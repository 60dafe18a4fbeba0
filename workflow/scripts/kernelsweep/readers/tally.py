"""Gather a cell's runs, round by round, into its result."""

import math
from dataclasses import replace
from typing import Any

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult
from kernelsweep.model.run import Run

NO_TIME = "the time is 0: it needs more digits, or nothing ran, as after a failed CUDA launch"


class Tally:
    def __init__(self, known: CellResult) -> None:
        """`known` holds what does not come from the runs: the axes, the build and so on."""
        self._known = known
        self.failure, self.skipped = known.failure, known.skipped
        self._runs: list[Run] = []
        self._metrics: list[Metric] = []
        self._values: dict[str, list[float]] = {}
        self._resolutions: dict[str, float] = {}

    def add(self, run: Run) -> None:
        found = {value.metric: value for value in run.values}
        self.failure, self.skipped = self.failure or run.failure, self.skipped or run.skipped
        if self.failure or self.skipped:
            return
        needed = [m for m in self._metrics if m.watched or m is self._metrics[0]]
        if lost := [metric.name for metric in needed if metric not in found]:
            reason = f"{lost[0]} changes its unit from round to round, or is missing from some"
            self.failure = Failure(Cause.UNREADABLE, reason)
            return
        self._runs.append(run)
        # Rounds pair up by position, so another metric that misses one is dropped.
        self._metrics = [metric for metric in self._metrics or found if metric in found]
        for metric in self._metrics:
            self._values.setdefault(metric.name, []).append(found[metric].number)
            finest = self._resolutions.get(metric.name, math.inf)
            self._resolutions[metric.name] = min(found[metric].resolution, finest)

    def result(self, **more: Any) -> CellResult:
        """A failed cell has no values, not even from the rounds before it failed."""
        if self.failure or self.skipped or not self._runs:
            return replace(self._known, failure=self.failure, skipped=self.skipped, **more)
        last = self._runs[-1]
        cell = replace(
            self._known,
            metrics=self._metrics,
            values={metric.name: list(self._values[metric.name]) for metric in self._metrics},
            resolutions={name: step for name, step in self._resolutions.items() if step},
            events={value.metric.name: value.events for value in last.values if value.events},
            check=last.check,
            regions=[run.regions for run in self._runs if run.regions],
            timeline=next((run.timeline for run in self._runs if run.timeline), []),
            profile=last.profile,
            doubt=next((run.doubt for run in self._runs if run.doubt), self._known.doubt),
            **more,
        )
        return replace(cell, doubt=cell.doubt or NO_TIME) if cell.takes_no_time else cell
