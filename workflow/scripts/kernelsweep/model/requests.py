"""What each job is asked to do. A job knows nothing of the campaign but its request.

Paths are relative to the results folder, unless a comment says otherwise.
"""

from dataclasses import dataclass, field
from typing import Literal

from kernelsweep.model.attempt import Goal, PlannedCell
from kernelsweep.model.build import PlannedBuild
from kernelsweep.model.machine import Room
from kernelsweep.model.metric import ImportRules, Reading
from kernelsweep.model.observed import Observed, Variables
from kernelsweep.model.recipe import Cell
from kernelsweep.model.results import BenchmarkInfo, MachineSummary


@dataclass(frozen=True, kw_only=True)
class Resources:
    """What a job asks of a cluster on its first try, under Snakemake's names."""

    cpus_per_task: int
    runtime: int  # minutes
    mem_mb: int
    nodes: int | None = None  # None for one
    tasks: int | None = None
    slurm_partition: str | None = None
    slurm_account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gres: str | None = None
    slurm_extra: str | None = None
    most_runtime: int  # the partition's limits, for later tries
    most_mem_mb: int


@dataclass(frozen=True, kw_only=True)
class Request:
    title: str
    reason: str = ""  # why it runs, if that is known
    inputs: list[str] = field(default_factory=list)  # the outputs of other jobs
    code: str = ""  # the copy of the package that it runs
    environment: Literal["cpu", "cuda"] = "cpu"  # the file in workflow/envs/
    setup: str = ""  # the platform's
    resources: Resources | None = None  # None for a job on Snakemake's own machine


@dataclass(frozen=True, kw_only=True)
class ProbeRequest(Request):
    observed: dict[str, Observed]  # the inputs of stored attempts, by their digests


@dataclass(frozen=True, kw_only=True)
class BuildRequest(Request):
    builds: dict[str, PlannedBuild]  # by folder


@dataclass(frozen=True, kw_only=True)
class MeasureRequest(Request):
    benchmark: str
    is_a_profile: bool
    suite: str
    key: str
    machine_key: str  # of the machine that it was planned for
    probe: str | None  # where that machine's description is kept
    cells: list[PlannedCell]
    variables: Variables | None  # if it measures a user's program
    builds: dict[str, PlannedBuild]  # by key
    uses_gpu: bool
    exclusive: bool | None
    room: Room | None = None
    goal: Goal
    timeout_s: float
    reading: Reading
    folders: dict[str, str] = field(default_factory=dict)  # of the builds, by key
    is_kept: bool = True  # if not, nothing is run to see what its programs read
    project_commit: str | None = None
    answer: str | None = None  # a stored attempt that is still good, so that nothing is measured
    first_serial: int = (
        1  # rounds are added to a stored attempt only if its serial is this or higher
    )


@dataclass(frozen=True, kw_only=True)
class BatchRequest(Request):
    members: list[str]  # the receipts that it writes, each by a request of its own


@dataclass(frozen=True)
class Receipt:
    """The output of a measure job: it names the attempt that answers the request."""

    attempt: str


@dataclass(frozen=True, kw_only=True)
class DerivedRequest(Request):
    """For a job whose outputs keep their paths, whatever they are made from."""

    outputs: list[str]
    key: str = ""  # a digest of the request and the code
    written: float = 0  # the time, which makes Snakemake see each new request as a changed input


@dataclass(frozen=True)
class Stamp:
    """Left by a derived job, to show what its outputs were made from and that they are whole."""

    key: str
    sizes: list[int | None]


@dataclass(frozen=True)
class Source:
    """Where a group's samples are: in an attempt, or in the one that a receipt will name."""

    attempt: str | None = None
    receipt: str | None = None


@dataclass(frozen=True)
class ProfileSource:
    source: Source
    reading: Reading
    cells: list[Cell]


@dataclass(frozen=True)
class WantedGroup:
    cells: list[Cell]  # in the order of the configuration
    skipped: list[str | None]  # for each cell, the reason if it cannot run
    machine: MachineSummary | None  # shown if there is no attempt
    timed: Source = Source()
    profiles: list[ProfileSource] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ParseRequest(DerivedRequest):
    about: BenchmarkInfo
    reading: Reading
    groups: list[WantedGroup]
    earlier: list[str]  # the benchmark's other attempts
    parser_key: str = ""  # for the cache


@dataclass(frozen=True)
class Import:
    name: str
    rules: ImportRules
    compare: str | None
    scaling: str | None
    files: list[tuple[str, int, int]]  # each as the user named it, with size and time of change
    unmatched: list[str]  # globs
    against: str | None = None
    exclude: list[dict[str, list[str]]] = field(default_factory=list)
    headline: str | None = None


@dataclass(frozen=True, kw_only=True)
class ImportRequest(DerivedRequest):
    source: Import
    parser_key: str = ""  # for the cache


@dataclass(frozen=True, kw_only=True)
class ReportRequest(DerivedRequest):
    """For the tables and for the report."""

    parsed: list[str]
    command: str  # that runs this campaign
    heading: str = ""  # the campaign's `title`
    planned: str = ""  # ISO 8601: attempts that are older were reused
    as_stored: bool  # the attempts were not checked against today's sources and machine
