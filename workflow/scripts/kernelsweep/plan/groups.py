"""Decide what each group would run on the probed machine, and give it its key."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from kernelsweep.analysis.machines import describe
from kernelsweep.backends.targets import target_for
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.config import errors_under
from kernelsweep.cluster.sites import Site
from kernelsweep.files import digest
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.build import Build, PlannedBuild
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware, Machine, ToolQuery
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Cell, Recipe
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.results import BenchmarkInfo, MachineSummary
from kernelsweep.plan.code import PACKAGE, Code
from kernelsweep.plan.probes import Environment, Probed
from kernelsweep.store.keys import machine_key, processor_key

_MEASURING_CODE = ("kernelsweep.measure.group", "kernelsweep.measure.__main__")
_BUILDING_CODE = "kernelsweep.backends.__main__"
_NSIGHT = "kernelsweep.measure.nsight"
# Each kind of profile is an attempt of one round, stored as "BENCHMARK (KIND)". It is never a sample.
PROFILE_READINGS = {
    "regions": Reading([Metric("wall", "s")]),
    "nsight": Reading(profiler="ncu-csv"),
}
NO_CUPY = "CuPy or NVRTC is not installed; install the extra cuda12 or cuda13"
_Recipes = list[tuple[Cell, Recipe]]


@dataclass(frozen=True)
class PlannedGroup:
    cells: list[Cell]
    skipped: list[str | None]  # for each cell, the reason if it cannot run
    site: Site
    machine: MachineSummary
    requests: list[MeasureRequest]  # the timed one, then any profiles; none if all is skipped


def tool_queries(benchmarks: Iterable[Benchmark]) -> dict[str, ToolQuery]:
    """By their digests. This is the first step that needs the user's sources."""
    queries: dict[int, ToolQuery] = {}
    for benchmark in benchmarks:
        with errors_under(f"benchmarks.{benchmark.name}"):
            for cell in itertools.chain(*benchmark.groups):
                queries |= {id(query): query for query in benchmark.suite.tools(cell)}
    return {digest(query): query for query in queries.values()}


def recipe_on(benchmark: Benchmark, cell: Cell, hardware: Hardware) -> Recipe:
    """Raises Unavailable if the cell cannot run there."""
    recipe = benchmark.suite.recipe(cell, hardware)
    if recipe.backend:
        target_for(recipe.backend, hardware)
    needed, usable = (recipe.threads or 1) * recipe.ranks, hardware.usable_cpus
    if needed > usable and not benchmark.settings.oversubscribe:
        raise Unavailable(
            f"needs {needed} CPUs, and jobs here get {usable}; `oversubscribe: true` runs it anyway"
        )
    return recipe


def _profiles(benchmark: Benchmark, recipes: _Recipes) -> dict[str, _Recipes]:
    def under_nsight(recipe: Recipe) -> Recipe:
        options = {**recipe.options, "profiled_launcher": recipe.launcher}
        return replace(recipe, launcher=_NSIGHT, options=options)

    return {
        "regions": [(cell, recipe.regions) for cell, recipe in recipes if recipe.regions],
        "nsight": [
            (cell, under_nsight(recipe))
            for cell, recipe in recipes
            if benchmark.is_profiled(cell) and recipe.backend in ("cuda", None)
        ],
    }


def _title(name: str, benchmark: Benchmark, cells: list[PlannedCell]) -> str:
    axes = [axis for axis in cells[0].axes if axis in ("platform", *benchmark.settings.matrix)]
    values = ("/".join(dict.fromkeys(str(cell.axes[axis]) for cell in cells)) for axis in axes)
    return f"Measuring {name}: {', '.join(values)}".removesuffix(": ")[:160]


class GroupPlanner:
    def __init__(self, code: Code, probed: Callable[[Site, Environment], Probed]) -> None:
        self._code, self._probed = code, probed
        # Cells share their queries, which can be long. Keeping each keeps its id unique.
        self._query_keys: dict[int, tuple[str, ToolQuery]] = {}
        self._builds: dict[str, PlannedBuild] = {}

    def _query_key(self, query: ToolQuery) -> str:
        if id(query) not in self._query_keys:
            self._query_keys[id(query)] = digest(query), query
        return self._query_keys[id(query)][0]

    def _build_key(self, build: Build, machine: Machine) -> str:
        target = target_for(build.backend, machine.hardware) if build.backend else None
        processor = processor_key(machine.hardware) if build.tools else None
        compiler: object = build.tools and (machine.tools[self._query_key(build.tools)], processor)
        if target:
            cuda = machine.cuda_versions if build.backend == "cuda" else None
            compiler = (target, machine.versions, cuda, machine.hardware.architecture)
        code = self._code.key(build.builder, _BUILDING_CODE)
        kind = build.backend or build.builder.split(".")[-2:][0]
        key = f"{kind}-{digest(build.builder, build.content or build.options, code, compiler)}"
        self._builds[key] = PlannedBuild(build.builder, build.options, target, processor)
        return key

    def _cell(
        self, benchmark: Benchmark, cell: Cell, recipe: Recipe, machine: Machine
    ) -> PlannedCell:
        modules = [
            recipe.launcher,
            recipe.sampler or "",
            str(recipe.options.get("profiled_launcher", "")),
        ]
        # What one of our suites contributes is all in the recipe. Of another package we cannot know.
        if not (suite := type(benchmark.suite).__module__).startswith(f"{PACKAGE}."):
            modules.append(suite)
        return PlannedCell(
            axes=cell,
            launcher=recipe.launcher,
            sampler=recipe.sampler,
            options=recipe.options,
            backend=recipe.backend,
            threads=recipe.threads,
            ranks=recipe.ranks,
            pinned=recipe.pinned,
            gpus=recipe.gpus,
            environment=recipe.environment,
            builds={role: self._build_key(build, machine) for role, build in recipe.builds.items()},
            code=self._code.key(*modules, *_MEASURING_CODE),
        )

    def _request(
        self,
        benchmark: Benchmark,
        recipes: _Recipes,
        site: Site,
        profile: str = "",
        control: Cell | None = None,
    ) -> MeasureRequest:
        settings, backends = benchmark.settings, {recipe.backend for _, recipe in recipes}
        environment: Environment = "cuda" if "cuda" in backends else "cpu"
        probed = self._probed(site, environment)
        cells = [self._cell(benchmark, *pair, probed.machine) for pair in recipes]
        cells += [replace(cells[0], axes=control, control_of=cells[0].axes)] if control else []
        tools = {self._query_key(query): query for _, recipe in recipes for query in recipe.queries}
        uses_gpu = bool(backends & {"cuda", None})  # a user's program may, without saying so
        name = f"{benchmark.name} ({profile})" if profile else benchmark.name
        budget_s, every_cpu = 0 if profile else settings.budget, probed.machine.hardware.usable_cpus
        return MeasureRequest(
            title=_title(name, benchmark, cells),
            environment=environment,
            setup=site.setup,
            resources=site.resources(
                budget_s + settings.timeout,  # the last round may start just before the budget ends
                max(recipe.memory_bytes for _, recipe in recipes),
                max(cell.threads * cell.ranks if cell.threads else every_cpu for cell in cells),
                max(cell.gpus for cell in cells),
                timed=True,
            ),
            benchmark=name,
            suite=settings.suite,
            # Rounds are shuffled, so choosing another baseline needs no new measurement.
            key=digest(name, sorted(map(digest, cells)), site.exclusive is False),
            machine_key=machine_key(probed.machine, uses_gpu, tools),
            probe=probed.job,
            cells=cells,
            tools=tools,
            builds={key: self._builds[key] for cell in cells for key in cell.builds.values()},
            uses_gpu=uses_gpu,
            exclusive=site.exclusive,
            budget_s=budget_s,
            timeout_s=settings.timeout,
            margin=settings.margin,
            reading=PROFILE_READINGS[profile] if profile else benchmark.reading,
        )

    def plan(
        self, benchmark: Benchmark, about: BenchmarkInfo, group: list[Cell], site: Site
    ) -> PlannedGroup:
        machine, cells = (
            self._probed(site, "cpu").machine,
            benchmark.labelled(group, about, site.name),
        )
        skipped: list[str | None] = []
        recipes = []
        for cell, labelled in zip(group, cells, strict=True):
            try:
                recipe = recipe_on(benchmark, cell, machine.hardware)
                if (
                    recipe.backend == "cuda"
                    and not self._probed(site, "cuda").machine.cuda_versions
                ):
                    raise Unavailable(NO_CUPY)
                recipes.append((labelled, recipe))
                skipped.append(None)
            except Unavailable as reason:
                skipped.append(str(reason))
        requests, control = [], None
        if recipes and benchmark.settings.control and about.compare:
            baseline = recipes[0][0]
            control = baseline | {about.compare: f"{baseline[about.compare]} (control)"}
            cells, skipped = [*cells, control], [*skipped, None]
        if recipes:
            requests = [self._request(benchmark, recipes, site, control=control)]
            profiles = _profiles(benchmark, recipes).items()
            requests += [self._request(benchmark, own, site, kind) for kind, own in profiles if own]
        return PlannedGroup(cells, skipped, site, describe(machine), requests)
