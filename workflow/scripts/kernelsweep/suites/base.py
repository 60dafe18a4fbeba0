"""The class that a suite extends, and the installed suites by name."""

import functools
from collections.abc import Sequence
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from kernelsweep.model.recipe import Cell, Workspace
from kernelsweep.suites.settings import BenchmarkSettings


class BaseSuite:
    """A subclass completes the Suite protocol with `axes`, `reading` and `recipe`.

    It is made once for each benchmark, also where there are no sources and no compiler, so only
    `recipe` and `find_sources` may look at the user's files.
    """

    schema: type[BenchmarkSettings] = BenchmarkSettings  # the keys that its benchmarks may have
    runs_users_code = False  # then its samples are traced, to see which files they read
    groups: Sequence[Sequence[Cell]] = ()  # each with its baseline first; set before any `recipe`
    unused_axes: Sequence[str] = ()  # of the user's own, those that reach nothing

    def __init__(self, settings: Any, workspace: Workspace) -> None:
        self.settings, self.workspace = settings, workspace

    def find_sources(self, cell: Cell) -> None:
        pass

    def needs_gpu(self, cell: Cell) -> bool:
        return cell.get("backend") == "cuda"


@functools.cache
def installed_suites() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="kernelsweep.suites")}
