"""Decide what each group would run on the probed machine, and give it its key."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kernelsweep.analysis.results import Skipped
from kernelsweep.backends.probe import Machine
from kernelsweep.backends.targets import Unavailable, target_for
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.code import Code
from kernelsweep.campaign.keys import machine_key
from kernelsweep.files import digest
from kernelsweep.logs.attempt import Reading
from kernelsweep.measure import store
from kernelsweep.suites.interface import Build, Cell, Recipe

_MEASURING_CODE = ("kernelsweep.measure.job", "kernelsweep.measure.__main__")
_BUILDING_CODE = "kernelsweep.backends.__main__"


@dataclass(frozen=True)
class PlannedGroup:
    cells: list[Cell | Skipped]
    environment: str  # "cpu" or "cuda", as in workflow/envs/
    machine: Machine
    request: dict[str, Any] | None  # for the timed job; None if every cell is skipped
    folder: Path | None  # of its attempts


@dataclass(frozen=True)
class PlannedBenchmark:
    name: str
    suite: str
    axes: list[str]
    compare: str | None
    margin: float
    reading: Reading
    groups: list[PlannedGroup]


class Planner:
    def __init__(self, code: Code, machine_in: Callable[[str], Machine]) -> None:
        """`machine_in` gives the probe as an environment sees it."""
        self._code = code
        self._machine_in = machine_in
        self.builds: dict[str, dict[str, Any]] = {}  # the order for each key

    def _recipe(self, benchmark: Benchmark, cell: Cell) -> Recipe:
        hardware = self._machine_in("cpu").hardware
        recipe = benchmark.suite.recipe(cell, hardware)
        target_for(recipe.backend, hardware)
        if recipe.backend == "cuda" and not self._machine_in("cuda").cuda_versions:
            raise Unavailable("CuPy or NVRTC is not installed; install the extra cuda12 or cuda13")
        if recipe.threads > hardware.usable_cpus:
            raise Unavailable(
                f"needs {recipe.threads} CPUs, and jobs here get {hardware.usable_cpus}"
            )
        return recipe

    def _build_key(self, build: Build, machine: Machine) -> str:
        target = vars(target_for(build.backend, machine.hardware))
        order = {"builder": build.builder, "target": target, "options": build.options}
        versions = (machine.versions, machine.cuda_versions if build.backend == "cuda" else None)
        code = self._code.key(build.builder, _BUILDING_CODE)
        key = f"{build.backend}-{digest(order, code, versions, machine.hardware.architecture)}"
        self.builds[key] = order
        return key

    def _task(self, cell: Cell, recipe: Recipe, machine: Machine) -> dict[str, Any]:
        return {
            "axes": cell,
            "sampler": recipe.sampler,
            "options": recipe.options,
            "threads": recipe.threads,
            "environment": recipe.environment,
            "target": vars(target_for(recipe.backend, machine.hardware)),
            "builds": {role: self._build_key(b, machine) for role, b in recipe.builds.items()},
            "code": self._code.key(recipe.sampler, *_MEASURING_CODE),
        }

    def _group(
        self, benchmark: Benchmark, group: list[Cell], shared: dict[str, Any]
    ) -> PlannedGroup:
        cells: list[Cell | Skipped] = []
        recipes = []
        for cell in group:
            try:
                recipes.append((cell, self._recipe(benchmark, cell)))
                cells.append(cell)
            except Unavailable as reason:
                cells.append(Skipped(cell, str(reason)))
        uses_gpu = any(recipe.backend == "cuda" for _, recipe in recipes)
        environment = "cuda" if uses_gpu else "cpu"
        machine = self._machine_in(environment)
        if not recipes:
            return PlannedGroup(cells, environment, machine, None, None)
        tasks = [self._task(cell, recipe, machine) for cell, recipe in recipes]
        # Rounds are shuffled, so choosing another baseline needs no new measurement.
        key = digest(benchmark.name, sorted(map(digest, tasks)))
        request = shared | {"key": key, "uses_gpu": uses_gpu, "cells": tasks}
        folder = store.folder_of(benchmark.name, key, machine_key(machine, uses_gpu))
        return PlannedGroup(cells, environment, machine, request, folder)

    def plan(self, benchmark: Benchmark) -> PlannedBenchmark:
        settings = benchmark.settings
        reading = Reading(list(benchmark.suite.metrics))
        shared = {
            "benchmark": benchmark.name,
            "suite": settings.suite,
            "budget_s": settings.budget,
            "timeout_s": settings.timeout,
            "margin": settings.margin,
            "reading": asdict(reading),
        }
        groups = [self._group(benchmark, group, shared) for group in benchmark.groups]
        axes = list(benchmark.suite.axes)
        return PlannedBenchmark(
            benchmark.name,
            settings.suite,
            axes,
            benchmark.compare,
            settings.margin,
            reading,
            groups,
        )
