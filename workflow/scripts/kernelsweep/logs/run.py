"""What a reader makes of a program's output."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from kernelsweep.logs.metric import Metric

INCOMPLETE = "the log ends, or goes on to something else, before this run's results"
Lines = Iterable[tuple[int, str]]  # numbered from 1, without line ends or colour codes


class Unreadable(Exception):
    """The output lacks a valid result. The message is the reason why its cell fails."""


@dataclass(frozen=True, slots=True)
class Value:
    metric: Metric
    number: float  # in the metric's base unit
    resolution: float = 0.0  # the step of its last printed digit
    line: int = 0
    events: int | None = None  # that a phase handled

    def in_unit(self, unit: str) -> "Value":
        return replace(self, metric=replace(self.metric, unit=unit))

    def renamed(self, name: str) -> "Value":
        return replace(self, metric=replace(self.metric, name=name))


@dataclass
class Run:
    """One execution of a program. Its first value is its headline."""

    values: list[Value] = field(default_factory=list)
    axes: dict[str, str] = field(default_factory=dict)
    failure: str | None = None
    skipped: str | None = None
    check: str = ""  # what its answer was checked against
    regions: list[dict[str, Any]] = field(default_factory=list)
    timeline: list[list[Any]] = field(default_factory=list)
    profile: list[dict[str, Any]] = field(default_factory=list)
    extras: list[Value] = field(default_factory=list)  # a log's own summaries and details
    hardware: dict[str, str] = field(default_factory=dict)  # `cpu` and `gpu`, if a log names them
    doubt: str | None = None
