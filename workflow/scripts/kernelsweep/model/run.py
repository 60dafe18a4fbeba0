"""What a reader makes of a program's output."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from kernelsweep.model.failure import Failure
from kernelsweep.model.metric import Metric
from kernelsweep.model.sample import Region, RegionInstance

Lines = Iterable[tuple[int, str]]  # numbered from 1, without line ends or colour codes


@dataclass(frozen=True, slots=True)
class Value:
    metric: Metric
    number: float  # in the metric's base unit
    resolution: float = 0.0  # the step of its last printed digit
    line: int = 0
    events: int | None = None  # that a phase handled

    def declared(self, **fields: Any) -> "Value":
        """With these fields of its metric changed."""
        return replace(self, metric=replace(self.metric, **fields))


@dataclass(frozen=True)
class ProfiledMetric:
    """The median of one of a GPU profiler's metrics, over a kernel's launches."""

    kernel_name: str
    launches: int
    metric: str
    value: float
    unit: str


@dataclass(frozen=True)
class Run:
    """One execution of a program. Its first value is its headline."""

    values: list[Value] = field(default_factory=list)
    axes: dict[str, str] = field(default_factory=dict)
    failure: Failure | None = None
    skipped: str | None = None
    check: str = ""  # what its answer was checked against
    regions: list[Region] = field(default_factory=list)
    timeline: list[RegionInstance] = field(default_factory=list)
    profile: list[ProfiledMetric] = field(default_factory=list)
    extras: list[Value] = field(default_factory=list)  # a log's own summaries and details
    hardware: dict[str, str] = field(default_factory=dict)  # `cpu` and `gpu`, if a log names them
    doubt: str | None = None
    # What becomes an axis only where it tells apart runs that would otherwise share a cell.
    details: dict[str, str] = field(default_factory=dict)
    note: str | None = None  # for the user, on how the file was read. A run may be nothing else

    @property
    def is_only_a_note(self) -> bool:
        return bool(self.note) and not (self.values or self.extras or self.failure or self.skipped)


@dataclass(frozen=True)
class Log:
    """An imported file."""

    path: str
    format: str = ""
    runs: list[Run] = field(default_factory=list)
    problem: str | None = None  # why it is not imported
    notes: list[str] = field(default_factory=list)
