"""What parsing hands to the tables, whichever suite measured it or whichever log held it."""

from dataclasses import dataclass, field

from kernelsweep.model.build import BuildFacts
from kernelsweep.model.failure import Failure
from kernelsweep.model.metric import Metric
from kernelsweep.model.recipe import Cell
from kernelsweep.model.run import ProfiledMetric, Value
from kernelsweep.model.sample import Region, RegionInstance


@dataclass(frozen=True)
class Conditions:
    """What else the machine did. Each list has an entry for every round that recorded one."""

    load: list[float] = field(default_factory=list)
    elapsed_s: list[float] = field(default_factory=list)
    other_cpu_s: list[float] = field(default_factory=list)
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
    script: str | None = None  # of a user's program
    doubt: str | None = None
    # Of imported logs only:
    sources: list[str] = field(default_factory=list)  # per round
    lines: dict[str, list[int]] = field(default_factory=dict)  # by metric, per round
    extras: list[tuple[str, Value]] = field(default_factory=list)  # each with its file
    hardware: dict[str, str] = field(default_factory=dict)

    @property
    def rounds(self) -> int:
        return len(next(iter(self.values.values()), ()))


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
    source: str  # its raw file
    started: str
    budget_s: float
    host: str
    slurm_job: str | None
    exclusive: bool | None
    project_commit: str | None


@dataclass(frozen=True)
class GroupResult:
    cells: list[CellResult]
    machine: MachineSummary | None = None  # None for imported logs
    attempt: AttemptSummary | None = None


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
