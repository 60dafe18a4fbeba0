"""The lines of a raw file, in formats 1 and 2. Only a field with a default may be missing from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernelsweep.model.build import BuildFacts, Options
from kernelsweep.model.machine import Machine
from kernelsweep.model.observed import Observed, Variables
from kernelsweep.model.recipe import Cell
from kernelsweep.model.sample import Finished, RankPlace, RankRules


@dataclass(frozen=True, kw_only=True)
class PlannedCell:
    """All that a cell's key covers."""

    axes: Cell
    launcher: str
    sampler: str | None
    options: Options
    backend: str | None
    threads: int | None
    ranks: int
    pinned: bool
    gpus: int
    environment: Mapping[str, str]
    builds: dict[str, str]  # the key for each role
    code: str  # a digest of the code that measures it
    control_of: Cell | None = None
    nodes: int = 1
    rank_rules: RankRules | None = None


@dataclass(frozen=True, kw_only=True)
class StoredCell(PlannedCell):
    failure: str | None  # why no sample could be taken
    skipped: str | None
    build_facts: dict[str, BuildFacts]  # by role
    counters: dict[str, int] = field(default_factory=dict)  # of an untimed run


@dataclass(frozen=True, kw_only=True)
class Goal:
    """How far a group is measured. It is in no key: a higher goal adds rounds to those stored."""

    budget_s: float
    rounds: int  # at least
    margin: float
    candidates: int  # of the whole campaign, which share its error rate
    is_gated: bool
    find: str | None = None
    is_chained: bool = False  # each cell is judged against the one before it


@dataclass(frozen=True)
class NextRound:
    cells: list[int]  # none, if the group is done
    confirms: bool = False  # as in a Sample


@dataclass(frozen=True, kw_only=True)
class Header:
    benchmark: str
    suite: str
    key: str
    goal: Goal | None = None  # that it reached; None in format 1, or if its job was stopped
    continues: str | None = None  # the file beside it that holds the rounds before its own
    timeout_s: float
    exclusive: bool | None  # None unless it ran on a cluster
    project_commit: str | None
    started: str  # ISO 8601, in UTC
    seed: int
    host: str
    kernel: str  # Linux's release
    slurm_job: str | None
    python: str
    machine: Machine
    cells: list[StoredCell]
    # For a user's program:
    observed: list[Observed] = field(default_factory=list)  # by its builds, and by its runs
    variables: Variables | None = None


@dataclass(frozen=True, kw_only=True)
class Sample(Finished):
    round: int
    cell: int  # an index into the header's cells
    time: float  # of its start, in seconds since 1970
    cpus: list[int]
    load: float
    elapsed_s: float  # since the sample before it ended
    other_cpu_s: float  # that other processes used meanwhile
    rival_cpu_s: float = 0  # the part of that on the sample's own CPUs
    files: dict[str, str] = field(
        default_factory=dict
    )  # that it wrote and a metric names, as typed there
    confirms: bool = False  # its round checks the answer of a search, and has no say in it
    places: list[RankPlace] = field(default_factory=list)  # of a launcher's ranks
    gpu_clock_mhz: int | None = None
    gpu_throttled: bool | None = None
