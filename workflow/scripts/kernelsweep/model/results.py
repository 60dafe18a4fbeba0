"""What parsing hands to the tables, whichever suite measured it or whichever log held it."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from itertools import compress

from kernelsweep.model.attempt import Goal
from kernelsweep.model.build import BuildFacts
from kernelsweep.model.failure import Failure
from kernelsweep.model.metric import Metric
from kernelsweep.model.recipe import Cell
from kernelsweep.model.run import ProfiledMetric, Value
from kernelsweep.model.sample import RankPlace, Region, RegionInstance

PREVIOUS = "previous"


@dataclass(frozen=True)
class Conditions:
    """What else the machine did. Each list has an entry for every round that recorded one."""

    load: list[float] = field(default_factory=list)
    elapsed_s: list[float] = field(default_factory=list)
    other_cpu_s: list[float] = field(default_factory=list)
    rival_cpu_s: float = 0  # of that, on the cell's own CPUs, in all rounds together
    gpu_clock_mhz: list[int | None] = field(default_factory=list)  # empty without a GPU
    gpu_throttled: bool = False  # in any round


@dataclass(frozen=True)
class CellResult:
    axes: Cell
    failure: Failure | None = None
    skipped: str | None = None  # the reason
    check: str = ""
    is_control: bool = False
    metrics: list[Metric] = field(default_factory=list)  # the first is the headline
    values: dict[str, list[float]] = field(default_factory=dict)  # by metric, one per round
    resolutions: dict[str, float] = field(default_factory=dict)
    events: dict[str, int] = field(default_factory=dict)  # that each phase handled in a round
    conditions: Conditions = Conditions()
    regions: list[list[Region]] = field(default_factory=list)  # per round
    build: BuildFacts | None = None  # of the timed kernel
    timeline: list[RegionInstance] = field(default_factory=list)
    profile: list[ProfiledMetric] = field(default_factory=list)
    profiled_s: float | None = None  # the headline in the run that gave the regions, if a time
    places: list[RankPlace] = field(default_factory=list)  # in the last round
    counters: dict[str, int] = field(default_factory=dict)
    script: str | None = None  # of a user's program
    doubt: str | None = None
    round_numbers: list[int] = field(default_factory=list)  # under `find`, a cell misses some
    confirming: list[int] = field(default_factory=list)  # those of them that only check an answer
    # In place of its own values: the benchmarks that its output names, with their printed axes.
    parts: list["CellResult"] = field(default_factory=list)
    # Of imported logs only:
    sources: list[str] = field(default_factory=list)  # per round
    lines: dict[str, list[int]] = field(default_factory=dict)  # by metric, per round
    extras: list[tuple[str, Value]] = field(default_factory=list)  # each with its file
    hardware: dict[str, str] = field(default_factory=dict)

    @property
    def rounds(self) -> int:
        return len(next(iter(self.values.values()), ()))

    @property
    def is_waiting(self) -> bool:
        """Whether a search has not come to it."""
        return not (self.round_numbers or self.failure or self.skipped)

    @property
    def takes_no_time(self) -> bool:
        first = next(iter(self.metrics), None)
        return bool(first and first.unit == "s" and not any(self.values[first.name]))

    def in_rounds(self, numbers: Container[int]) -> "CellResult":
        kept = [number in numbers for number in self.round_numbers]
        values = {name: list(compress(own, kept)) for name, own in self.values.items()}
        return replace(self, values=values, round_numbers=list(compress(self.round_numbers, kept)))

    def with_values_of(self, other: "CellResult") -> "CellResult":
        read = (
            "check",
            "metrics",
            "values",
            "resolutions",
            "events",
            "regions",
            "timeline",
            "profile",
        )
        values = {name: getattr(other, name) for name in read}
        return replace(self, parts=[], doubt=other.doubt or self.doubt, **values)


@dataclass(frozen=True)
class MachineSummary:
    """A machine in words."""

    cpu: str = ""
    memory: str = ""
    gpu: str = ""
    versions: str = ""
    cpus: int = 1


@dataclass(frozen=True)
class AttemptSummary:
    """Of the last job, if several have added rounds."""

    rounds_in: dict[str, int]  # each raw file, oldest first
    spent_s: float
    goal: Goal | None
    started: str
    host: str
    slurm_job: str | None
    exclusive: bool | None
    project_commit: str | None
    measured: str  # when its last sample started
    observed: list[str] = field(default_factory=list)  # the digest of each record of its inputs
    unobserved: str | None = None  # why its inputs are not all known, so that it is not reused

    @property
    def source(self) -> str:
        return next(reversed(self.rounds_in))


@dataclass(frozen=True)
class GroupResult:
    cells: list[CellResult]
    machine: MachineSummary | None = None  # None for imported logs
    attempt: AttemptSummary | None = None
    names: int = (
        1  # the benchmarks that its runs print. Each is a group, and they share an error rate
    )


@dataclass(frozen=True)
class BenchmarkInfo:
    """What the analyses need to know of a benchmark."""

    name: str
    suite: str
    axes: list[str]
    compare: str | None
    margin: float
    fail_on: list[str]
    scaling: str | None
    paired: bool = True  # a group's cells ran in shuffled rounds
    candidates: int = 0  # in all its groups
    against: str | None = None  # the baseline's value, or PREVIOUS; by default each group's first
    compared: list[str] = field(default_factory=list)  # if several axes are; `compare` is the first
    find: str | None = None
    idle: list[str] = field(default_factory=list)  # axes that apply to none of its cells
    subjects: dict[str, str] = field(default_factory=dict)  # of the commits of a range
    notes: list[str] = field(default_factory=list)  # on how it was run, or how its logs were read


@dataclass(frozen=True)
class BenchmarkResult:
    about: BenchmarkInfo
    groups: list[GroupResult]
    earlier: list[GroupResult] = field(default_factory=list)  # every other attempt in the store


@dataclass(frozen=True)
class Parsed:
    """The output of a parse job. An import gives a benchmark for each format among its files."""

    benchmarks: list[BenchmarkResult]
    warnings: list[str]


@dataclass(frozen=True)
class Outcome:
    """How the campaign ended, for the terminal and the exit status."""

    summary: str
    failed: bool
