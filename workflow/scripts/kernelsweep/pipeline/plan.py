"""Decide what each group would run on the probed machine, and give it its key."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from kernelsweep.analysis.results import About, Skipped
from kernelsweep.backends.probe import Machine
from kernelsweep.backends.targets import Unavailable, target_for
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.code import Code
from kernelsweep.campaign.keys import machine_key, processor_key
from kernelsweep.files import digest
from kernelsweep.logs.reading import Reading
from kernelsweep.measure import store
from kernelsweep.suites.interface import Build, Cell, Recipe

_MEASURING_CODE = ("kernelsweep.measure.job", "kernelsweep.measure.__main__")
_BUILDING_CODE = "kernelsweep.backends.__main__"
_ENTRY = "entry"  # the axis that tells a control from its baseline when nothing else is compared


@dataclass(frozen=True)
class PlannedGroup:
    cells: list[Cell | Skipped]
    environment: str  # "cpu" or "cuda", as in workflow/envs/
    machine: Machine
    request: dict[str, Any] | None = None  # for the timed job; None if every cell is skipped
    folder: Path | None = None  # of its attempts


@dataclass(frozen=True)
class PlannedBenchmark:
    about: About
    reading: Reading
    groups: list[PlannedGroup]


def _target(backend: str | None, machine: Machine) -> dict[str, Any] | None:
    return vars(target_for(backend, machine.hardware)) if backend else None


class Planner:
    def __init__(self, code: Code, machine_in: Callable[[str], Machine]) -> None:
        """`machine_in` gives the probe as an environment sees it."""
        self._code = code
        self._machine_in = machine_in
        self._query_keys: dict[int, str] = {}
        self.builds: dict[str, dict[str, Any]] = {}  # the order for each key

    def _recipe(self, benchmark: Benchmark, cell: Cell) -> Recipe:
        machine = self._machine_in("cpu")
        recipe = benchmark.suite.recipe(cell, machine.hardware)
        _target(recipe.backend, machine)
        if recipe.backend == "cuda" and not self._machine_in("cuda").cuda_versions:
            raise Unavailable("CuPy or NVRTC is not installed; install the extra cuda12 or cuda13")
        needed, usable = (recipe.threads or 1) * recipe.ranks, machine.hardware.usable_cpus
        if needed > usable and not benchmark.settings.oversubscribe:
            raise Unavailable(
                f"needs {needed} CPUs, and jobs here get {usable}; `oversubscribe: true` runs it anyway"
            )
        return recipe

    def _query_key(self, query: dict[str, Any]) -> str:
        if id(query) not in self._query_keys:  # cells share their build's query, which can be long
            self._query_keys[id(query)] = digest(query)
        return self._query_keys[id(query)]

    def _build_key(self, build: Build, machine: Machine) -> str:
        target = _target(build.backend, machine)
        if target:
            versions = (
                machine.versions,
                machine.cuda_versions if build.backend == "cuda" else None,
            )
            compiler: Any = (target, versions, machine.hardware.architecture)
        else:  # it may hold -march=native or -arch=native
            gpu = machine.hardware.gpu and machine.hardware.gpu.architecture
            compiler = build.tools and (
                machine.tools[self._query_key(build.tools)],
                processor_key(machine),
                gpu,
            )
        code = self._code.key(build.builder, _BUILDING_CODE)
        kind = build.backend or build.builder.split(".")[-2]
        key = f"{kind}-{digest(build.builder, build.content or build.options, code, compiler)}"
        self.builds[key] = {"builder": build.builder, "target": target, "options": build.options}
        return key

    def _task(self, cell: Cell, recipe: Recipe, machine: Machine) -> dict[str, Any]:
        own = ("launcher", "sampler", "options", "threads", "ranks", "gpus", "environment")
        return {
            "axes": cell,
            **{name: getattr(recipe, name) for name in own},
            "target": _target(recipe.backend, machine),
            "builds": {role: self._build_key(b, machine) for role, b in recipe.builds.items()},
            "code": self._code.key(recipe.launcher, recipe.sampler or "", *_MEASURING_CODE),
        }

    def _group(
        self, benchmark: Benchmark, about: About, group: list[Cell], shared: dict[str, Any]
    ) -> PlannedGroup:
        cells: list[Cell | Skipped] = []
        recipes = []
        for cell in group:
            label = (
                cell | {about.compare: "baseline"}
                if about.compare and not benchmark.compare
                else cell
            )
            try:
                recipes.append((label, self._recipe(benchmark, cell)))
                cells.append(label)
            except Unavailable as reason:
                cells.append(Skipped(label, str(reason)))
        backends = {recipe.backend for _, recipe in recipes}
        environment = "cuda" if "cuda" in backends else "cpu"
        machine = self._machine_in(environment)
        shown = replace(machine, tools={})
        if not recipes:
            return PlannedGroup(cells, environment, shown)
        tasks = [self._task(cell, recipe, machine) for cell, recipe in recipes]
        if benchmark.settings.control:
            assert about.compare
            baseline = tasks[0]["axes"]
            cells.append(baseline | {about.compare: f"{baseline[about.compare]} (control)"})
            tasks.append(tasks[0] | {"axes": cells[-1], "control_of": baseline})
        tools = {self._query_key(query): query for _, recipe in recipes for query in recipe.queries}
        uses_gpu = bool(
            backends & {"cuda", None}
        )  # a user's program may, whether it says so or not
        # Rounds are shuffled, so choosing another baseline needs no new measurement.
        key = digest(benchmark.name, sorted(map(digest, tasks)))
        request = shared | {"key": key, "uses_gpu": uses_gpu, "cells": tasks, "tools": tools}
        folder = store.folder_of(benchmark.name, key, machine_key(machine, uses_gpu, tools))
        return PlannedGroup(cells, environment, shown, request, folder)

    def plan(self, benchmark: Benchmark) -> PlannedBenchmark:
        settings = benchmark.settings
        axes, compare = list(benchmark.suite.axes), benchmark.compare
        if settings.control and not compare:
            compare = _ENTRY if _ENTRY not in axes else f"control_{_ENTRY}"
            axes.append(compare)
        about = About(
            benchmark.name, settings.suite, axes, compare, settings.margin, list(settings.fail_on)
        )
        shared = {
            "benchmark": benchmark.name,
            "suite": settings.suite,
            "budget_s": settings.budget,
            "timeout_s": settings.timeout,
            "margin": settings.margin,
            "reading": asdict(benchmark.reading),
        }
        groups = [self._group(benchmark, about, group, shared) for group in benchmark.groups]
        return PlannedBenchmark(about, benchmark.reading, groups)
