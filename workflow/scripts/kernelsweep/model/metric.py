"""Metrics, and the rules by which their values are read from a program's output."""

from dataclasses import dataclass, field
from typing import Literal

Better = Literal["lower", "higher", "unknown"]  # which way; if unknown, the user is asked


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str  # s, 1/s, B or B/s, empty for a plain number, or else as printed
    better: Better | None = "lower"  # None: shown, but given no verdict
    phase_of: str | None = None
    rate_of: str | None = None  # the time that it divides a fixed amount of work by
    kernel: bool = False  # a phase that the backends speed up, as Amdahl's law sees it
    plotted: bool = False  # gets a figure beside the headline
    # The axes' values at which a phase is scalar code that could be vectorised.
    scalar_where: tuple[tuple[str, str], ...] = ()
    # Set as a sample is read:
    watched: bool = False  # the headline, or named by the user and no phase: `fail_on` applies
    # Each benchmark within one run has its own value. It is the same metric where a run names none.
    per_name: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class MetricRule:
    """An entry of `metrics` in the configuration."""

    name: str
    pattern: str | None = None
    json: str | None = None
    reader: str | None = None
    metric: str | None = None  # the reader's name for it, if that differs
    file: str | None = None  # that the run writes, to be read in place of its output
    unit: str | None = None
    better: str | None = None
    phase_of: str | None = None
    kernel: bool = False
    take: str | None = None


@dataclass(frozen=True)
class Reading:
    """How a benchmark's samples are read. It is in no key, so changing it measures nothing."""

    metrics: list[Metric] = field(default_factory=list)  # that a sampler returns
    rules: list[MetricRule] = field(default_factory=list)  # for a user's program
    reader: str | None = None  # all of whose metrics are taken, in place of rules
    file: str | None = None  # that this reader reads, in place of the output
    check: str | None = None  # a pattern, in which {axis} stands for the cell's value
    decimal: str | None = None  # the mark, for a number that could be read in two ways
    headline: str | None = None  # by default, the first metric
    profiler: str | None = None  # the reader of a profile, whose runs are kernel launches


@dataclass(frozen=True)
class ImportRules:
    """How an import's files are read."""

    reader: str | None = None
    metrics: list[MetricRule] = field(default_factory=list)
    axes: dict[str, str] = field(default_factory=dict)  # a pattern for the file's name, or its text
    check: str | None = None
    decimal: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # of a table: a role or a unit, by title
