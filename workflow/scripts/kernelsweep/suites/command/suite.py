"""The `command` suite: its settings, and the recipe that they give each cell."""

import contextlib
import functools
import glob
import itertools
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ByteSize, Field

from kernelsweep.backends.tools import BUILD_VARIABLES, words_in
from kernelsweep.files import digest
from kernelsweep.model.build import Build
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware, ToolQuery
from kernelsweep.model.recipe import Axis, Cell, Recipe, Workspace
from kernelsweep.suites.base import BaseSuite
from kernelsweep.suites.command import git
from kernelsweep.suites.command.sources import Tree, find_tree
from kernelsweep.suites.command.template import axes_in, check_axes, fill_script, fill_text
from kernelsweep.suites.metric_settings import Metrics, reading_of
from kernelsweep.suites.settings import (
    BenchmarkSettings,
    Script,
    SettingError,
    Values,
    blank_as_mapping,
)

# A path and plain words. Starting a shell for them would add a millisecond to every time.
_NO_SHELL = re.compile(r"[\w.{}-]*/([\w./+-]|\{\w+\})+( ([\w@%+=:,./-]|\{\w+\})+)*\s*")


class CommandSettings(BenchmarkSettings):
    matrix: Annotated[dict[str, Values], BeforeValidator(blank_as_mapping)] = {}
    folder: str = "."
    sources: Values = []
    setup: Script = ""
    env: Annotated[dict[str, str], BeforeValidator(blank_as_mapping)] = {}
    build: Script = ""
    run: Annotated[Script, Field(min_length=1)]
    check: str | None = None
    metrics: Metrics = {}
    threads: str | None = None
    ranks: str | None = None
    gpus: Annotated[int, Field(ge=0, le=64)] = 0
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
        self.reading = reading_of(settings.metrics, settings.check)
        self._folder = Path(os.path.expanduser(settings.folder))
        self._is_private = bool(settings.sources or settings.build or "rev" in settings.matrix)
        self._tree = functools.cache(self._find_tree)
        self._recipe = functools.cache(self._make_recipe)
        self._tool = functools.cache(self._make_tool)
        self._builds: dict[str, Build] = {}
        templates = [
            (key, getattr(settings, key) or "")
            for key in ("setup", "build", "run", "threads", "ranks")
        ]
        templates += [(f"env.{name}", value) for name, value in settings.env.items()]
        for key, template in (*templates, *(("sources", pattern) for pattern in settings.sources)):
            try:
                check_axes(_text(template), settings.matrix)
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

    def _query(
        self, template: str, cell: Any, variables: dict[str, str], tree: Tree | None = None
    ) -> ToolQuery:
        script = fill_script(template, cell)
        words = words_in(script)
        words.update(cell[axis] for axis in axes_in(template))
        whole: list[str] = []  # with their spaces and their variables
        with contextlib.suppress(ValueError):  # quoting that only bash understands
            whole = [word.strip("();") for word in shlex.split(fill_text(template, cell))]
        words.update(whole)
        # What a command writes must not be taken for what it needs.
        words -= set(re.findall(r">\s*([\w./+-]+)", script))
        return ToolQuery(
            setup=fill_script(self.settings.setup, cell),
            variables=variables,
            words=sorted(words | (tree.build_words if tree else set())),
            is_build=tree is not None,
            includes=sorted(tree.includes) if tree else [],
            entered=[folder for word, folder in itertools.pairwise(whole) if word == "cd"],
            folder=None if self._is_private else str(self._folder),
        )

    def _build(self, cell: Any) -> Build:
        settings = self.settings
        patterns = tuple(
            fill_text(p, {a: glob.escape(v) for a, v in cell.items()}) for p in settings.sources
        )
        tree = self._tree(patterns, cell.get("rev"))
        script, setup = fill_script(settings.build, cell), fill_script(settings.setup, cell)
        # A variable that depends on an axis splits the build only if the build can read it.
        named = (
            {*BUILD_VARIABLES, "PATH"} | words_in(script) | tree.build_words if script else set()
        )
        variables = self._variables(cell)
        variables = {
            n: v for n, v in variables.items() if n in named or not axes_in(settings.env[n])
        }
        identity = digest(patterns, cell.get("rev"), script, setup, variables)
        if identity not in self._builds:
            options: dict[str, object] = {
                "script": script,
                "setup": setup,
                "variables": variables,
                "commit": tree.commit,
            }
            content = digest(
                options,
                tree.committed,
                {
                    name: (hashed, os.access(path, os.X_OK))
                    for name, (path, hashed) in tree.files.items()
                },
            )
            options |= {
                "origin": str(self._folder),
                "committed": tree.committed,
                "files": tree.files,
            }
            tools = self._query(settings.build, cell, variables, tree) if script else None
            self._builds[identity] = Build(
                "kernelsweep.suites.command.build", None, options, tools, content
            )
        return self._builds[identity]

    def _make_tool(self, setup: str) -> Build:
        variables = {name: value for name, value in self.settings.env.items() if not axes_in(value)}
        options = {"setup": setup, "variables": variables}
        query = ToolQuery(setup, variables, ["cc"], is_build=True)
        return Build("kernelsweep.suites.command.ompt_build", None, options, query)

    def _count(self, key: str, cell: Any, *fallbacks: str | None) -> int | None:
        if template := getattr(self.settings, key):
            text = fill_text(template, cell)
            if not (text.isdecimal() and int(text)):
                raise SettingError(key, f"{text!r} is not a positive whole number.")
            return int(text)
        return next(
            (int(text) for text in fallbacks if text and text.isdecimal() and int(text)), None
        )

    def _make_recipe(self, items: tuple[tuple[str, str], ...]) -> Recipe:
        has_sources = self.workspace.has_sources
        if has_sources and not self._folder.is_dir():
            raise SettingError("folder", f"{self._folder} is not a folder.")
        settings, cell = self.settings, dict(items)
        variables = self._variables(cell)
        options = {
            "script": fill_script(settings.run, cell),
            "words": [fill_text(word, cell) for word in settings.run.split()]
            if _NO_SHELL.fullmatch(settings.run)
            else None,
            "setup": fill_script(settings.setup, cell),
            "folder": "." if self._is_private else str(self._folder),
        }
        recipe = Recipe(
            sampler=None,
            options=options,
            backend=None,
            builds={"kernel": self._build(cell)} if self._is_private and has_sources else {},
            threads=self._count(
                "threads", cell, variables.get("OMP_NUM_THREADS"), cell.get("threads")
            ),
            ranks=self._count("ranks", cell, cell.get("ranks")) or 1,
            environment=variables,
            gpus=settings.gpus,
            tools=self._query(settings.run, cell, variables),
            launcher="kernelsweep.suites.command.launch",
            memory_bytes=int(settings.memory),
        )
        if not settings.regions:
            return recipe
        builds = {**recipe.builds, "tool": self._tool(fill_script(settings.setup, cell))}
        return replace(
            recipe,
            regions=replace(recipe, builds=builds, launcher="kernelsweep.suites.command.ompt_run"),
        )

    def tools(self, cell: Any) -> list[ToolQuery]:
        recipe = self._recipe(tuple(cell.items()))
        return (recipe.regions or recipe).queries

    def recipe(self, cell: Any, hardware: Hardware) -> Recipe:
        if self.settings.gpus and not (hardware.gpu or hardware.granted_gpus):
            raise Unavailable("no CUDA device was found")
        return self._recipe(tuple(cell.items()))

    def needs_gpu(self, cell: Cell) -> bool:
        return bool(self.settings.gpus)
