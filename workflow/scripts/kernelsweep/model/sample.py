"""Taking one sample: the program to start, what a sampler returns, and how the process ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelsweep.model.observed import Accesses

KEPT_BYTES = 512 * 1024  # from each end of an output stream
LEFT_OUT = "[kernelsweep left out about {} bytes here]"  # the line between those ends
# One instance of a region: its address, fork and join, then each thread's start and end, in ns.
RegionInstance = list[str | int]


@dataclass(frozen=True)
class RankRules:
    """Of a program whose ranks a launcher such as mpirun may start."""

    knows_ranks: bool  # if not, the command alone says how many there are
    names_a_launcher: bool
    may_share: bool  # CPUs


@dataclass(frozen=True)
class RankPlace:
    rank: int
    node: str
    cpus: list[int]
    threads: int = 0  # that its OpenMP runtime was told to use; 0 if it has none
    world: int = 0  # the ranks that its MPI library knew of; 0 if that is unknown


@dataclass(frozen=True)
class Program:
    command: Sequence[str]
    environment: Mapping[str, str]
    threads: int | None  # None: unknown, so it is given every CPU
    ranks: int | None = 1  # on this node; None if unknown
    folder: Path | None = None
    pinned: bool = True
    kept_bytes: int = KEPT_BYTES  # of its standard output
    # For a user's program:
    executables: Sequence[Path] = ()  # which are moved in memory between rounds
    named: Sequence[str] = ()  # the programs and scripts in its command, for a trace in doubt
    origin: Path | None = None  # if set, the folder is made a copy of this one before each sample
    inputs: Mapping[str, str] = field(default_factory=dict)  # each path, by its name in that copy
    files: Mapping[str, str] = field(default_factory=dict)  # to keep, by how a metric names them
    prepare: Sequence[str] = ()
    cleanup: Sequence[str] = ()
    warmup: int = 0
    ranks_folder: Path | None = None  # where its ranks report, if it may start some
    setup: Accesses | None = None  # what `setup` touched; None if nothing is observed
    unprofiled: "Program | None" = None  # what is traced, if the command wraps it in a profiler
    reads: str | None = None  # if set, all runs of all programs with this text read the same files


@dataclass(frozen=True)
class Finished:
    exit: int  # negative: killed by that signal
    timed_out: bool
    wall_s: float
    cpu_s: float
    peak_memory_bytes: int
    stdout: str  # bytes that are not UTF-8 stay as lone surrogates (PEP 383)
    stderr: str


@dataclass(frozen=True, kw_only=True)
class Region:
    """A parallel region, summed over its instances. docs/results.md explains each field."""

    address: str
    region: str = ""
    location: str = ""
    level: int = 0
    ancestor_thread: int = 0
    invoker: str = ""
    construct: str = ""
    parallelism: int | float | None = None
    instances: int | float | None = None
    wall_s: float
    fork_s: float | None = None
    sync_s: float
    wait_s: float | None = None
    lock_s: float | None = None
    rank_wait_s: float | None = None  # by how much the slowest rank exceeds `wall_s`, their mean
    slowest_rank: int | None = None
    application_s: float | None = None  # the time of the whole program
    # Derived later, unless a log has printed them:
    overhead_percent: float | None = None
    local_speedup: float | None = None
    global_speedup: float | None = None

    @property
    def identity(self) -> tuple[str, int, int]:
        return self.address, self.level, self.ancestor_thread


@dataclass(frozen=True)
class Timings:
    """What a sampler returns. Its process prints it as a line of JSON."""

    check: str  # what the output was checked against
    repeats: list[dict[str, float]]  # each repeat's metrics, in base units
    regions: list[Region] = field(default_factory=list)
    notes: dict[str, str | int] = field(default_factory=dict)  # only stored
    events: dict[str, int] = field(default_factory=dict)  # that each phase handled
    timeline: list[RegionInstance] = field(default_factory=list)  # the first instances
    doubt: str | None = None  # for the findings, as a clause
