"""Derive each cell's values and status from a group's raw samples."""

import math
from dataclasses import dataclass, field
from typing import Any

from kernelsweep.logs.metric import Metric
from kernelsweep.logs.reading import Reading, exit_failure
from kernelsweep.logs.run import Run, Unreadable, Value

CONDITIONS = ("load", "elapsed_s", "other_cpu_s", "gpu_clock_mhz", "gpu_throttled")


@dataclass
class CellValues:
    axes: dict[str, Any]
    failure: str | None = None
    skipped: str | None = None  # for a reason that only its build or its sample could find
    check: str = ""
    is_control: bool = False
    metrics: list[Metric] = field(default_factory=list)  # the first is the headline
    values: dict[str, list[float]] = field(default_factory=dict)  # by metric, one per round
    resolutions: dict[str, float] = field(default_factory=dict)
    events: dict[str, int] = field(default_factory=dict)  # that each phase handled in a round
    conditions: dict[str, list[Any]] = field(default_factory=dict)  # of the machine, per round
    regions: list[list[dict[str, Any]]] = field(default_factory=list)  # per round
    builds: dict[str, dict[str, Any]] = field(default_factory=dict)  # facts by role
    timeline: list[list[Any]] = field(default_factory=list)
    profile: list[dict[str, Any]] = field(default_factory=list)
    script: str | None = None  # of a user's program
    # Of imported logs only:
    sources: list[str] = field(default_factory=list)  # per round
    lines: dict[str, list[int]] = field(default_factory=dict)  # by metric, per round
    extras: list[tuple[str, Value]] = field(default_factory=list)  # each with its file
    hardware: dict[str, str] = field(default_factory=dict)
    doubt: str | None = None

    @property
    def rounds(self) -> int:
        return len(next(iter(self.values.values()), ()))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"metrics": list(map(vars, self.metrics))}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "CellValues":
        cell = cls(**fields)
        cell.metrics = [Metric(**metric) for metric in fields["metrics"]]
        return cell

    def fail(self, reason: str) -> None:
        """A wrong answer has no time, not even from the rounds before."""
        self.failure = self.failure or reason
        self.metrics, self.values, self.conditions, self.regions = [], {}, {}, []

    def add(self, run: Run) -> None:
        if run.skipped:
            self.fail("")
            self.failure, self.skipped = None, run.skipped
            return
        found = {value.metric: value for value in run.values}
        if self.metrics and self.metrics[0] not in found:
            return self.fail(f"{self.metrics[0].name} changes its unit from round to round")
        # Rounds pair up by position, so a metric that misses one is dropped.
        self.metrics = [metric for metric in self.metrics or found if metric in found]
        self.values = {metric.name: self.values.get(metric.name, []) for metric in self.metrics}
        for metric in self.metrics:
            self.values[metric.name].append(found[metric].number)
            finest = self.resolutions.get(metric.name, math.inf)
            self.resolutions[metric.name] = min(found[metric].resolution, finest)
        self.events = {value.metric.name: value.events for value in run.values if value.events}
        self.check, self.timeline, self.profile = (
            run.check,
            self.timeline or run.timeline,
            run.profile,
        )
        if run.regions:
            self.regions.append(run.regions)


class GroupReading:
    def __init__(self, header: dict[str, Any], reading: Reading) -> None:
        self._reading = reading
        self._timeout_s = header["timeout_s"]
        self._axes = [cell.get("control_of", cell["axes"]) for cell in header["cells"]]
        self.rounds = 0
        self.cells = [
            CellValues(
                cell["axes"],
                cell["failure"],
                cell["skipped"],
                "",
                "control_of" in cell,
                builds=cell["build_facts"],
                script=cell["options"].get("script"),
            )
            for cell in header["cells"]
        ]

    def add(self, sample: dict[str, Any]) -> bool:
        """Returns whether the cell is worth another sample.

        It is if only the reading failed: once the pattern is corrected, its rounds are all there.
        """
        cell = self.cells[sample["cell"]]
        self.rounds = sample["round"] + 1
        if failure := exit_failure(sample, self._timeout_s):
            cell.fail(failure)
            return False
        if not cell.failure:
            for name in CONDITIONS:
                cell.conditions.setdefault(name, []).append(sample.get(name))
            try:
                cell.add(self._reading.read(sample, self._axes[sample["cell"]]))
            except Unreadable as reason:
                cell.fail(str(reason))
        return not cell.skipped
