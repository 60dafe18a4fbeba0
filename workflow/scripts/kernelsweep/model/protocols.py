"""The parts that a package can add. A module satisfies a protocol by having its function."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.build import Artefact, Facts
from kernelsweep.model.machine import Hardware, Target
from kernelsweep.model.metric import Reading
from kernelsweep.model.recipe import Axis, Cell, Recipe
from kernelsweep.model.run import Lines, Run
from kernelsweep.model.sample import Program, Timings


class Suite(Protocol):
    """One benchmark's kind of work. Its class is registered under `kernelsweep.suites`."""

    @property
    def axes(self) -> Mapping[str, Axis]: ...

    @property
    def reading(self) -> Reading: ...

    def recipe(self, cell: Cell, hardware: Hardware) -> Recipe:
        """Raises Unavailable to skip the cell."""

    def find_sources(self, cell: Cell) -> None:
        """Raises SettingError if the user's files for the cell are not there."""

    def needs_gpu(self, cell: Cell) -> bool: ...


class Builder(Protocol):
    def build(self, target: Target, **options: Any) -> Artefact:
        """Raises Unavailable to skip the cells that need it."""


class FolderBuilder(Protocol):
    """For a build that has no backend, and writes its own files."""

    def build_in(self, folder: Path, **options: Any) -> Facts: ...


class Sampler(Protocol):
    def sample(self, builds: Mapping[str, Path], seed: int, **options: Any) -> Timings:
        """Runs in a fresh process. Raises WrongAnswer to fail the cell, or Unavailable to skip it."""


class Launcher(Protocol):
    def program(self, cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
        """How to start each sample. Raises CannotStart to fail the cell."""


class Reader(Protocol):
    """A format of logs, registered under `kernelsweep.readers`."""

    @property
    def markers(self) -> Sequence[str]:
        """Texts by any of which a file is known to have this format."""

    @property
    def priority(self) -> int:
        """The highest wins among the readers whose markers a file holds."""

    @property
    def compare(self) -> str | None:
        """The axis to compare by default. "*" is the first whose values are not numbers."""

    @property
    def pools_files(self) -> bool:
        """Whether runs with equal axes in different files are samples of one cell."""

    def read(self, lines: Lines) -> Iterator[Run]: ...
