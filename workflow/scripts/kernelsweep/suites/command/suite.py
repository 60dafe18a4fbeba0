"""The `command` suite: its settings, and the recipe that they give each cell."""

import functools
import glob
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ByteSize, Field

from kernelsweep.backends.shell import THREAD_VARIABLES
from kernelsweep.files import digest
from kernelsweep.model.build import Build
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.recipe import Axis, Cell, Recipe, Workspace
from kernelsweep.model.sample import RankRules
from kernelsweep.suites.base import BaseSuite
from kernelsweep.suites.command import git
from kernelsweep.suites.command.build import LINK
from kernelsweep.suites.command.counts import MOST_GPUS_PER_NODE, count_of, names_a_launcher
from kernelsweep.suites.command.sources import Tree, find_inputs, find_tree
from kernelsweep.suites.command.template import axes_in, check_axes, fill_script, fill_text
from kernelsweep.suites.metric_settings import DecimalMark, Metrics, reading_of
from kernelsweep.suites.settings import (
    BenchmarkSettings,
    Script,
    SettingError,
    Values,
    blank_as_mapping,
)

_PACKAGE = "kernelsweep.suites.command"
_COUNTS = ("threads", "ranks", "nodes", "gpus")
# A path and plain words. Starting a shell for them would add a millisecond to every time.
_NO_SHELL = re.compile(r"[\w.{}-]*/([\w./+-]|\{\w+\})+( ([\w@%+=:,./-]|\{\w+\})+)*\s*")


class CommandSettings(BenchmarkSettings):
    matrix: Annotated[dict[str, Values], BeforeValidator(blank_as_mapping)] = {}
    folder: str = "."
    sources: Values = []
    inputs: Values = []
    setup: Script = ""
    env: Annotated[dict[str, str], BeforeValidator(blank_as_mapping)] = {}
    build: Script = ""
    run: Annotated[Script, Field(min_length=1)]
    prepare: Script = ""
    cleanup: Script = ""
    warmup: Annotated[int, Field(ge=0, le=10**6)] = 0
    check: str | None = None
    decimal: DecimalMark = None
    metrics: Metrics = {}
    threads: str | None = None
    ranks: str | None = None
    nodes: str | None = None
    gpus: str | None = None
    memory: ByteSize = ByteSize(2**31)  # to ask Slurm for
    regions: bool = False


def _text(value: str) -> str:
    if "\0" in value:
        raise ValueError("A command line cannot hold a NUL.")
    return value


class CommandSuite(BaseSuite):
    schema = CommandSettings
    settings: CommandSettings

    def __init__(self, settings: CommandSettings, workspace: Workspace) -> None:
        super().__init__(settings, workspace)
        self.axes = {name: Axis(_text, "") for name in settings.matrix}
        self.reading = reading_of(settings.metrics, settings.check, settings.decimal)
        self._folder = Path(os.path.expanduser(settings.folder))
        self._is_private = bool(settings.sources or settings.build or "rev" in settings.matrix)
        self._tree = functools.cache(self._find_tree)
        self._recipe = functools.cache(self._make_recipe)
        self._inputs = functools.cache(
            lambda patterns: find_inputs(self._folder, patterns, workspace)
        )
        self._files = [how.file for how in settings.metrics.values() if how.file]
        self._thread_variables = {n: os.environ[n] for n in THREAD_VARIABLES if n in os.environ}
        self._builds: dict[str, Build] = {}
        templates = [
            (key, getattr(settings, key) or "")
            for key in ("setup", "build", "prepare", "run", "cleanup", *_COUNTS)
        ]
        templates += [(f"env.{name}", value) for name, value in settings.env.items()]
        listed = {"sources": settings.sources, "inputs": settings.inputs, "metrics": self._files}
        templates += [(key, text) for key, texts in listed.items() for text in texts]
        held = {axis for _, template in templates for axis in axes_in(template)}
        self._is_given_nodes = "nodes" in held
        self.unused_axes = [
            a for a in self.axes if a not in {*held, "rev", "threads", "ranks", "nodes"}
        ]
        self._counted = [k for k in _COUNTS if getattr(settings, k) and k not in settings.matrix]
        for key, template in templates:
            try:
                check_axes(
                    _text(template), [*settings.matrix, *self._counted * (key not in _COUNTS)]
                )
            except ValueError as error:
                raise SettingError(key, str(error)) from None
        for name in settings.env:
            if not re.fullmatch(r"[A-Za-z_]\w*", name):
                raise SettingError(f"env.{name}", "not the name of a variable.")

    def _find_tree(self, patterns: tuple[str, ...], revision: str | None) -> Tree:
        try:
            return find_tree(self._folder, patterns, revision, self.workspace)
        except git.GitError as error:
            raise SettingError(
                "matrix.rev", f"git cannot read {revision!r} in {self._folder.resolve()}: {error}."
            ) from None
        except OSError as error:
            raise SettingError(
                "sources", f"cannot read {error.filename}: {error.strerror}."
            ) from None

    def _variables(self, cell: Any) -> dict[str, str]:
        escaped = {axis: value.replace("$", "$$") for axis, value in cell.items()}
        return {name: fill_text(value, escaped) for name, value in self.settings.env.items()}

    def _patterns(self, key: str, cell: Any) -> tuple[str, ...]:
        escaped = {axis: glob.escape(value) for axis, value in cell.items()}
        return tuple(fill_text(pattern, escaped) for pattern in getattr(self.settings, key))

    def _build(self, cell: Any) -> Build:
        settings, patterns = self.settings, self._patterns("sources", cell)
        tree = self._tree(patterns, cell.get("rev"))
        # Any variable can reach a build, as OMPI_CC does, so each value gets a build of its own.
        script = fill_script(settings.build, cell)
        setup, variables = (
            (fill_script(settings.setup, cell), self._variables(cell)) if script else ("", {})
        )
        identity = digest(patterns, cell.get("rev"), script, setup, variables)
        if identity not in self._builds:
            options: dict[str, object] = {
                "script": script,
                "setup": setup,
                "variables": variables,
                "commit": tree.commit,
                "committed": tree.committed,
                "is_a_revision": "rev" in cell,
            }
            states = {
                name: (hashed, path if hashed == LINK else os.access(path, os.X_OK))
                for name, (path, hashed) in tree.files.items()
            }
            content = digest(options, states)
            options |= {"origin": str(self._folder), "files": tree.files}
            self._builds[identity] = Build(
                f"{_PACKAGE}.build", None, options, bool(script), content
            )
        return self._builds[identity]

    def _library(self, role: str, cell: Any) -> Build:
        variables = {name: value for name, value in self.settings.env.items() if not axes_in(value)}
        setup = fill_script(self.settings.setup, cell)
        options = {"role": role, "setup": setup, "variables": variables}
        return Build(f"{_PACKAGE}.preload_build", None, options, is_observed=True)

    def _optional(self, cell: Any) -> dict[str, object]:
        """Those of the launcher's options that are set."""
        settings, has_sources = self.settings, self.workspace.has_sources
        inputs = (
            self._inputs(self._patterns("inputs", cell)) if settings.inputs and has_sources else {}
        )
        options = {
            "prepare": settings.prepare and fill_script(settings.prepare, cell),
            "cleanup": settings.cleanup and fill_script(settings.cleanup, cell),
            "warmup": settings.warmup,
            "files": {name: fill_text(name, cell) for name in self._files},
            "inputs": {name: path for name, (path, _) in inputs.items()},
            "inputs_digest": inputs and digest(inputs),
        }
        return {name: value for name, value in options.items() if value}

    def _count(self, key: str, cell: Any, *fallbacks: str | None) -> int | None:
        return count_of(key, getattr(self.settings, key), cell, *fallbacks)

    def _with_ranks(self, recipe: Recipe, cell: Any) -> Recipe:
        settings, ranks = self.settings, self._count("ranks", cell, cell.get("ranks"))
        launches = names_a_launcher(str(recipe.options["script"]))
        # A program with no ranks that is given {nodes} may well mean those of a graph.
        is_its_own = not (ranks or launches) and self._is_given_nodes
        nodes = self._count("nodes", cell, None if is_its_own else cell.get("nodes"))
        if not (ranks or nodes or launches):
            return recipe
        return replace(
            recipe,
            ranks=ranks or nodes or 1,
            nodes=nodes or 1,
            rank_rules=RankRules(bool(ranks or nodes), launches, settings.oversubscribe),
            builds={**recipe.builds, "hook": self._library("hook", cell)},
        )

    def _make_recipe(self, items: tuple[tuple[str, str], ...]) -> Recipe:
        has_sources = self.workspace.has_sources
        if has_sources and not self._folder.is_dir():
            raise SettingError("folder", f"{self._folder} is not a folder.")
        settings, cell = self.settings, dict(items)
        cell |= {key: str(self._count(key, cell)) for key in self._counted}
        variables = self._variables(cell)
        options: dict[str, object] = {
            "script": fill_script(settings.run, cell),
            "words": [fill_text(word, cell) for word in settings.run.split()]
            if _NO_SHELL.fullmatch(settings.run)
            else None,
            "setup": fill_script(settings.setup, cell),
            "folder": "." if self._is_private else str(self._folder),
        }
        threads = self._count(
            "threads", cell, variables.get("OMP_NUM_THREADS"), cell.get("threads")
        )
        if not threads:  # then the user's shell has the say
            variables = self._thread_variables | variables
            threads = self._count("threads", cell, variables.get("OMP_NUM_THREADS"))
        recipe = Recipe(
            sampler=None,
            options=options | self._optional(cell),
            backend=None,
            builds={"kernel": self._build(cell)} if self._is_private and has_sources else {},
            threads=threads,
            environment=variables,
            gpus=self._count("gpus", cell) or 0,
            launcher=f"{_PACKAGE}.launch",
            memory_bytes=int(settings.memory),
        )
        recipe = self._with_ranks(recipe, cell)
        if recipe.gpus_per_node > MOST_GPUS_PER_NODE:
            raise SettingError(
                "gpus", f"{recipe.gpus} is more than {MOST_GPUS_PER_NODE} on each node."
            )
        if not settings.regions:
            return recipe
        builds = {**recipe.builds, "tool": self._library("tool", cell)}
        return replace(
            recipe, regions=replace(recipe, builds=builds, launcher=f"{_PACKAGE}.ompt_run")
        )

    def find_sources(self, cell: Any) -> None:
        self._recipe(tuple(cell.items()))

    def recipe(self, cell: Any, hardware: Hardware) -> Recipe:
        recipe = self._recipe(tuple(cell.items()))
        if recipe.gpus and not (hardware.gpu or hardware.granted_gpus):
            raise Unavailable("no CUDA device was found")
        if recipe.ranks < recipe.nodes:
            raise Unavailable(f"{recipe.nodes} nodes need at least as many ranks")
        return recipe

    def needs_gpu(self, cell: Cell) -> bool:
        return bool(self._count("gpus", cell))
