"""What the parse stage hands to the tables, whichever suite measured it or whichever log held it."""

from dataclasses import dataclass, field
from typing import Any

from kernelsweep.backends.probe import Machine
from kernelsweep.logs.attempt import CellValues


@dataclass(frozen=True)
class Skipped:
    axes: dict[str, Any]
    skipped: str  # the reason


@dataclass(frozen=True)
class GroupResults:
    cells: list[CellValues | Skipped]  # in the order of the configuration
    machine: Machine | None  # None for imported logs
    attempt: dict[str, Any] = field(default_factory=dict)  # its raw file, node, job and time


@dataclass(frozen=True)
class About:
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
class BenchmarkResults:
    about: About
    groups: list[GroupResults]
    earlier: list[GroupResults]  # every other attempt in the store
