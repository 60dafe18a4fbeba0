"""Decide what each group would run on the probed machine, and give it its key."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from kernelsweep.analysis.results import About, Skipped
from kernelsweep.backends.probe import Machine
from kernelsweep.backends.targets import Unavailable, target_for
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.code import Code
from kernelsweep.campaign.keys import machine_key, processor_key
from kernelsweep.campaign.platforms import Platform
from kernelsweep.files import digest
from kernelsweep.logs.metric import Metric
from kernelsweep.logs.reading import Reading
from kernelsweep.pipeline.sites import Probed, Site, sites_of
from kernelsweep.suites.interface import Build, Cell, Recipe

_MEASURING_CODE = ("kernelsweep.measure.job", "kernelsweep.measure.__main__")
_BUILDING_CODE = "kernelsweep.backends.__main__"
_ENTRY = "entry"  # the axis that tells a control from its baseline when nothing else is compared
_NSIGHT = "kernelsweep.measure.nsight"


@dataclass(frozen=True)
class Job:
    """One timed or profiled job."""

    request: dict[str, Any]
    reading: Reading
    site: Site
    environment: str  # "cpu" or "cuda", as in workflow/envs/
    memory_bytes: int


@dataclass(frozen=True)
class PlannedGroup:
    cells: list[Cell | Skipped]
    machine: Machine
    jobs: list[Job]  # the timed one, then any profiles; none if every cell is skipped


@dataclass(frozen=True)
class PlannedBenchmark:
    about: About
    reading: Reading
    groups: list[PlannedGroup]


class Planner:
    def __init__(
        self,
        code: Code,
        platforms: dict[str, Platform] | None,
        probed: Callable[[Site, str], Probed],
    ) -> None:
        """`probed` gives a site's probe as an environment sees it."""
        self._code, self._platforms, self._probed = code, platforms, probed
        self._query_keys: dict[int, str] = {}
        self.builds: dict[str, dict[str, Any]] = {}  # the order for each key

    def _recipe(self, benchmark: Benchmark, cell: Cell, site: Site) -> Recipe:
        hardware = self._probed(site, "cpu").machine.hardware
        recipe = benchmark.suite.recipe(cell, hardware)
        if recipe.backend:
            target_for(recipe.backend, hardware)
        if recipe.backend == "cuda" and not self._probed(site, "cuda").machine.cuda_versions:
            raise Unavailable("CuPy or NVRTC is not installed; install the extra cuda12 or cuda13")
        needed, usable = (recipe.threads or 1) * recipe.ranks, hardware.usable_cpus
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
        target = vars(target_for(build.backend, machine.hardware)) if build.backend else None
        processor = processor_key(machine.hardware) if build.tools else None
        if target:
            versions = (
                machine.versions,
                machine.cuda_versions if build.backend == "cuda" else None,
            )
            compiler: Any = (target, versions, machine.hardware.architecture)
        else:
            compiler = build.tools and (machine.tools[self._query_key(build.tools)], processor)
        code, kind = (
            self._code.key(build.builder, _BUILDING_CODE),
            build.backend or build.builder.split(".")[-2],
        )
        key = f"{kind}-{digest(build.builder, build.content or build.options, code, compiler)}"
        self.builds[key] = {
            "builder": build.builder,
            "target": target,
            "processor": processor,
            "options": build.options,
        }
        return key

    def _task(self, cell: Cell, recipe: Recipe, machine: Machine) -> dict[str, Any]:
        own = (
            "launcher",
            "sampler",
            "options",
            "backend",
            "threads",
            "ranks",
            "pinned",
            "gpus",
            "environment",
        )
        modules = (
            recipe.launcher,
            recipe.sampler or "",
            recipe.options.get("profiled_launcher", ""),
        )
        return {
            "axes": cell,
            **{name: getattr(recipe, name) for name in own},
            "builds": {
                role: self._build_key(build, machine) for role, build in recipe.builds.items()
            },
            "code": self._code.key(*modules, *_MEASURING_CODE),
        }

    def _job(
        self,
        recipes: list[tuple[Cell, Recipe]],
        site: Site,
        reading: Reading,
        shared: dict[str, Any],
        control: Cell | None = None,
    ) -> Job:
        backends = {recipe.backend for _, recipe in recipes}
        environment = "cuda" if "cuda" in backends else "cpu"
        probed = self._probed(site, environment)
        tasks = [self._task(cell, recipe, probed.machine) for cell, recipe in recipes]
        if control:
            tasks.append(tasks[0] | {"axes": control, "control_of": tasks[0]["axes"]})
        tools = {self._query_key(query): query for _, recipe in recipes for query in recipe.queries}
        uses_gpu = bool(
            backends & {"cuda", None}
        )  # a user's program may, whether it says so or not
        exclusive = site.platform.exclusive if site.platform else None
        request = shared | {
            # Rounds are shuffled, so choosing another baseline needs no new measurement.
            "key": digest(shared["benchmark"], sorted(map(digest, tasks)), exclusive is False),
            "machine_key": machine_key(probed.machine, uses_gpu, tools),
            "probe_file": probed.file and str(probed.file),
            "uses_gpu": uses_gpu,
            "exclusive": exclusive,
            "cells": tasks,
            "tools": tools,
        }
        return Job(
            request, reading, site, environment, max(recipe.memory_bytes for _, recipe in recipes)
        )

    def _profiles(
        self,
        benchmark: Benchmark,
        recipes: list[tuple[Cell, Recipe]],
        site: Site,
        shared: dict[str, Any],
    ) -> list[Job]:
        """One round each, in jobs and raw folders of their own: a profiled run is never a sample."""
        under_nsight = [
            (
                cell,
                replace(
                    recipe,
                    launcher=_NSIGHT,
                    options={**recipe.options, "profiled_launcher": recipe.launcher},
                ),
            )
            for cell, recipe in recipes
            if benchmark.is_profiled(cell) and recipe.backend in ("cuda", None)
        ]
        kinds = {
            "regions": (
                [(cell, recipe.regions) for cell, recipe in recipes if recipe.regions],
                Reading([Metric("wall", "s")]),
            ),
            "nsight": (under_nsight, Reading(profiler="ncu-csv")),
        }
        return [
            self._job(
                own,
                site,
                reading,
                shared
                | {
                    "benchmark": f"{benchmark.name} ({kind})",
                    "budget_s": 0,
                    "reading": asdict(reading),
                },
            )
            for kind, (own, reading) in kinds.items()
            if own
        ]

    def _group(
        self,
        benchmark: Benchmark,
        about: About,
        group: list[Cell],
        site: Site,
        shared: dict[str, Any],
    ) -> PlannedGroup:
        added: Cell = {about.compare: "baseline"} if about.compare and not benchmark.compare else {}
        added |= {"platform": site.name} if site.name else {}
        cells: list[Cell | Skipped] = []
        recipes = []
        for cell in group:
            try:
                recipes.append((cell | added, self._recipe(benchmark, cell, site)))
                cells.append(cell | added)
            except Unavailable as reason:
                cells.append(Skipped(cell | added, str(reason)))
        machine = replace(self._probed(site, "cpu").machine, tools={})
        if not recipes:
            return PlannedGroup(cells, machine, [])
        control = None
        if benchmark.settings.control and about.compare:
            baseline = recipes[0][0]
            cells.append(
                control := baseline | {about.compare: f"{baseline[about.compare]} (control)"}
            )
        timed = self._job(recipes, site, benchmark.reading, shared, control)
        return PlannedGroup(
            cells, machine, [timed, *self._profiles(benchmark, recipes, site, shared)]
        )

    def plan(self, benchmark: Benchmark) -> PlannedBenchmark:
        settings = benchmark.settings
        axes, compare = list(benchmark.suite.axes), benchmark.compare
        if settings.control and not compare:
            compare = _ENTRY if _ENTRY not in axes else f"control_{_ENTRY}"
            axes.append(compare)
        axes = ["platform", *axes] if self._platforms else axes
        about = About(
            benchmark.name,
            settings.suite,
            axes,
            compare,
            settings.margin,
            list(settings.fail_on),
            settings.scaling,
        )
        shared = {
            "benchmark": benchmark.name,
            "suite": settings.suite,
            "budget_s": settings.budget,
            "timeout_s": settings.timeout,
            "margin": settings.margin,
            "shown_axes": [axis for axis in axes if axis in ("platform", *settings.matrix)],
            "reading": asdict(benchmark.reading),
        }
        groups = [
            self._group(benchmark, about, group, site, shared)
            for group in benchmark.groups
            for site in sites_of(benchmark, group, self._platforms)
        ]
        return PlannedBenchmark(about, benchmark.reading, groups)
