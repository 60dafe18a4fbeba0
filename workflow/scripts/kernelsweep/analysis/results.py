"""What the parse stage hands to the tables, whichever suite measured it."""

from dataclasses import dataclass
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
    machine: Machine
    source: str = ""  # the raw file
    host: str = ""
    started: str = ""


@dataclass(frozen=True)
class About:
    """What the analyses need to know of a benchmark."""

    name: str
    suite: str
    axes: list[str]
    compare: str | None
    margin: float
    fail_on: list[str]


@dataclass(frozen=True)
class BenchmarkResults:
    about: About
    groups: list[GroupResults]
    earlier: list[GroupResults]  # every other attempt in the store
