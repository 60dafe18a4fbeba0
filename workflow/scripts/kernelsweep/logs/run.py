"""What a reader makes of a program's output."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from kernelsweep.logs.metric import Metric

Lines = Iterable[tuple[int, str]]  # numbered from 1, without line ends or colour codes


class Unreadable(Exception):
    """The output lacks a valid result. The message is the reason why its cell fails."""


@dataclass(frozen=True)
class Value:
    metric: Metric
    number: float  # in the metric's base unit
    resolution: float = 0.0  # the step of its last printed digit
    line: int = 0
    events: int | None = None  # that a phase handled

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
