"""What a suite says about a cell. It describes the work; the harness builds, runs and times it.

Builders, samplers and launchers are named and not imported, so that planning stays quick and each
result is keyed on just the modules that made it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelsweep.model.build import Build, Options
from kernelsweep.model.sample import RankRules

AxisValue = str | int
Cell = dict[str, AxisValue]  # a value for each axis


@dataclass(frozen=True)
class Axis:
    parse: Callable[[str], AxisValue]  # from the text as typed; raises ValueError with the reason
    # A function gets the cell so far: the axes of the matrix, and those listed above this one.
    default: AxisValue | Callable[[Cell], AxisValue]
    excludes: str | None = None  # an axis that says the same in another way
    former: AxisValue | None = None  # an earlier default, which stored results may have
    applies: Callable[[Cell], bool] | None = None  # if not always; the report then leaves it out


@dataclass(frozen=True)
class Recipe:
    """How to measure one cell."""

    sampler: str | None  # the name of a module that is a Sampler
    options: Options
    backend: str | None  # None for a user's program, whose inputs are then observed
    builds: Mapping[str, Build] = field(default_factory=dict)  # by role; "kernel" is the timed one
    threads: int | None = 1  # per rank; None if unknown
    environment: Mapping[str, str] = field(default_factory=dict)
    ranks: int = 1  # on all nodes together
    nodes: int = 1
    rank_rules: RankRules | None = None
    pinned: bool = True
    gpus: int = 0  # that a user's program asks for, on all nodes together
    memory_bytes: int = 0  # that its data takes, if known
    launcher: str = "kernelsweep.measure.builtin"  # the name of a module that is a Launcher
    regions: "Recipe | None" = None  # a run apart from the timed ones, for its parallel regions

    @property
    def ranks_per_node(self) -> int:
        return math.ceil(self.ranks / self.nodes)

    @property
    def gpus_per_node(self) -> int:
        return math.ceil(self.gpus / self.nodes)


@dataclass(frozen=True)
class Workspace:
    """The campaign's own files, which a suite must not take for the user's sources."""

    results: Path
    config_files: Sequence[Path] = ()
    has_sources: bool = True  # False if recipes are wanted only to tell which cells can run
