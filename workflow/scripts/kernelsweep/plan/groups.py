"""Decide what each group would run on the probed machine, and give it its key."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from kernelsweep.analysis.intervals import FEWEST_ROUNDS
from kernelsweep.analysis.machines import describe
from kernelsweep.backends.targets import target_for
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.config import errors_under
from kernelsweep.cluster.sites import Need, Site
from kernelsweep.files import digest
from kernelsweep.model.attempt import Goal, PlannedCell
from kernelsweep.model.build import Build, PlannedBuild
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Machine, Room
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.observed import Variables
from kernelsweep.model.recipe import Cell, Recipe
from kernelsweep.model.requests import MeasureRequest, ProfileSource, Source, WantedGroup
from kernelsweep.model.results import BenchmarkInfo
from kernelsweep.plan.code import PACKAGE, Code
from kernelsweep.plan.probes import Environment, Prober
from kernelsweep.plan.receipts import Receipts
from kernelsweep.store.keys import machine_key, processor_key

_MEASURING_CODE = ("kernelsweep.measure.group", "kernelsweep.measure.__main__")
_BUILDING_CODE = "kernelsweep.backends.__main__"
# Each kind of profile is an attempt of one round, stored as "BENCHMARK (KIND)". It is never a sample.
PROFILE_READINGS = {
    "regions": Reading([Metric("wall", "s")]),
    "nsight": Reading(profiler="ncu-csv"),
}
_ONE_ROUND = Goal(budget_s=0, rounds=1, margin=0.5, candidates=1, is_gated=False)
MOST_ROUNDS_ASKED_FOR = 10  # in a cluster job's time limit, beyond the budget
NO_CUPY = "CuPy or NVRTC is not installed; install the extra cuda12 or cuda13"
_FROM_THE_RECIPE = (
    "launcher", "sampler", "options", "backend", "threads", "ranks", "pinned", "gpus", "environment",
    "nodes", "rank_rules",
)  # fmt: skip
_Recipes = list[tuple[Cell, Recipe]]


def find_sources(benchmarks: Iterable[Benchmark]) -> None:
    """This is the first step that needs the user's files."""
    for benchmark in benchmarks:
        with errors_under(f"benchmarks.{benchmark.name}"):
            for cell in itertools.chain(*benchmark.groups):
                benchmark.suite.find_sources(cell)


def _runs_users_code(benchmark: Benchmark) -> bool:
    return not benchmark.reading.metrics or getattr(benchmark.suite, "runs_users_code", False)


def readings_of(benchmarks: Iterable[Benchmark]) -> Iterator[tuple[str, Reading]]:
    """Each name that a user's program is stored under, with how its attempts are read."""
    for benchmark in (one for one in benchmarks if _runs_users_code(one)):
        yield benchmark.name, benchmark.reading
        yield from ((f"{benchmark.name} ({kind})", how) for kind, how in PROFILE_READINGS.items())


def recipe_on(benchmark: Benchmark, cell: Cell, machine: Machine) -> Recipe:
    """Raises Unavailable if the cell cannot run there."""
    hardware = machine.hardware
    recipe = benchmark.suite.recipe(cell, hardware)
    if recipe.backend:
        target_for(recipe.backend, hardware)
    room = machine.room or Room(1, hardware.usable_cpus)
    if recipe.nodes > room.nodes:
        advice = "" if machine.room else "; run it with --profile slurm"
        raise Unavailable(f"needs {recipe.nodes} nodes, and jobs here get {room.nodes}{advice}")
    needed, usable = (recipe.threads or 1) * recipe.ranks_per_node, room.cpus
    if needed > usable and not benchmark.settings.oversubscribe:
        raise Unavailable(
            f"needs {needed} CPUs, and jobs here get {usable}; `oversubscribe: true` runs it anyway"
        )
    return recipe


def _need_of(recipes: list[Recipe], seconds: float, machine: Machine) -> Need:
    """The largest of each kind, so that all cells can take turns in one allocation."""

    def cpus(recipe: Recipe) -> int:
        is_known = recipe.threads and (not recipe.rank_rules or recipe.rank_rules.knows_ranks)
        return max(
            (recipe.threads or 1) * recipe.ranks_per_node,
            0 if is_known else machine.hardware.usable_cpus,
        )

    return Need(
        seconds,
        max(recipe.memory_bytes for recipe in recipes),
        max(map(cpus, recipes)),
        max(recipe.gpus_per_node for recipe in recipes),
        max(recipe.nodes for recipe in recipes),
        is_timed=True,
    )


def _under_nsight(recipe: Recipe) -> Recipe:
    options = {**recipe.options, "profiled_launcher": recipe.launcher}
    return replace(recipe, launcher="kernelsweep.measure.nsight", options=options)


def _title(name: str, benchmark: Benchmark, cells: list[PlannedCell]) -> str:
    axes = [axis for axis in cells[0].axes if axis in ("platform", *benchmark.settings.matrix)]
    joined = {a: "/".join(dict.fromkeys(str(cell.axes[a]) for cell in cells)) for a in axes}
    values = (f"{axis}={text}" if text[:1].isdigit() else text for axis, text in joined.items())
    return f"Measuring {name}: {', '.join(values)}".removesuffix(": ")[:160]


@dataclass(frozen=True)
class GroupPlanner:
    """Plans one benchmark's groups, and asks for their receipts."""

    _benchmark: Benchmark
    _code: Code
    _probed: Prober
    _receipts: Receipts
    _candidates: int  # of the whole campaign
    _variables: Variables
    _builds: dict[str, PlannedBuild] = field(default_factory=dict)

    def _build_key(self, build: Build, machine: Machine, around: object, is_control: bool) -> str:
        target = target_for(build.backend, machine.hardware) if build.backend else None
        processor = processor_key(machine.hardware) if build.is_observed else None
        compiler: object = processor and (around, processor)
        if target:
            cuda = machine.cuda_versions if build.backend == "cuda" else None
            compiler = (target, machine.versions, cuda, machine.hardware.architecture)
        code = self._code.key(build.builder, _BUILDING_CODE)
        kind = build.backend or build.builder.split(".")[-2:][0]
        key = f"{kind}-{digest(build.builder, build.content or build.options, code, compiler)}"
        key += "-control" * is_control  # built again, so that it shows what a rebuild can change
        self._builds[key] = PlannedBuild(build.builder, build.options, target, processor)
        return key

    def _cell(
        self,
        cell: Cell,
        recipe: Recipe,
        machine: Machine,
        around: object,
        copies: Cell | None = None,
    ) -> PlannedCell:
        """`copies` is the baseline, if this is its control."""
        modules = [recipe.launcher, recipe.sampler, recipe.options.get("profiled_launcher")]
        # What one of our suites contributes is all in its recipes. Of another we cannot know.
        if not (suite := type(self._benchmark.suite).__module__).startswith(f"{PACKAGE}."):
            modules.append(suite)
        return PlannedCell(
            **{name: getattr(recipe, name) for name in _FROM_THE_RECIPE},
            axes=cell,
            builds={
                role: self._build_key(build, machine, around, bool(copies) and role == "kernel")
                for role, build in recipe.builds.items()
            },
            control_of=copies,
            code=self._code.key(*filter(None, modules), *_MEASURING_CODE),
        )

    def _ask(self, recipes: _Recipes, site: Site, control: Cell | None, kind: str = "") -> Source:
        """`kind` is that of a profile."""
        benchmark, settings = self._benchmark, self._benchmark.settings
        backends = {recipe.backend for _, recipe in recipes}
        environment: Environment = "cuda" if "cuda" in backends else "cpu"
        machine, probe = self._probed(site, environment)
        variables = (
            self._variables if _runs_users_code(benchmark) or not recipes[0][1].sampler else None
        )
        around = variables and (
            variables.digest,
            site.setup,
            machine.search_paths,
        )  # a user's program
        cells = [self._cell(cell, recipe, machine, around) for cell, recipe in recipes]
        cells += (
            [self._cell(control, recipes[0][1], machine, around, cells[0].axes)] if control else []
        )
        uses_gpu = bool(backends & {"cuda", None})  # a user's program may, without saying so
        name = f"{benchmark.name} ({kind})" if kind else benchmark.name
        goal = _ONE_ROUND if kind else benchmark.goal(self._candidates)
        # The last round may start as the budget ends. A job that needs more is continued by its retry.
        overtime = min(max(goal.rounds, FEWEST_ROUNDS * goal.is_gated), MOST_ROUNDS_ASKED_FOR)
        seconds = goal.budget_s + overtime * settings.timeout
        need = _need_of([recipe for _, recipe in recipes], seconds, machine)
        request = MeasureRequest(
            title=_title(name, benchmark, cells),
            environment=environment,
            setup=site.setup,
            resources=site.resources(need),
            benchmark=name,
            is_a_profile=bool(kind),
            suite=settings.suite,
            # Rounds are shuffled, so choosing another baseline needs no new measurement.
            key=digest(
                name,
                sorted(map(digest, cells)),
                site.exclusive is False,
                around,
                *filter(None, [goal.find]),
            ),
            machine_key=machine_key(machine, uses_gpu, bool(variables)),
            probe=probe,
            cells=cells,
            variables=variables,
            builds={key: self._builds[key] for cell in cells for key in cell.builds.values()},
            uses_gpu=uses_gpu,
            exclusive=site.exclusive,
            room=machine.room,
            goal=goal,
            timeout_s=settings.timeout,
            reading=PROFILE_READINGS[kind] if kind else benchmark.reading,
        )
        return self._receipts.ask(request, site, machine, benchmark.remeasure)

    def _profiles(self, recipes: _Recipes, site: Site) -> Iterator[ProfileSource]:
        on_gpu = [(c, r) for c, r in recipes if r.backend in ("cuda", None)]
        regions = [(c, r.regions) for c, r in recipes if r.regions]
        nsight = [(c, _under_nsight(r)) for c, r in on_gpu if self._benchmark.is_profiled(c)]
        for kind, own in (("regions", regions), ("nsight", nsight)):
            if own:
                source = self._ask(own, site, None, kind)
                yield ProfileSource(source, PROFILE_READINGS[kind], [cell for cell, _ in own])

    def plan(self, group: list[Cell], about: BenchmarkInfo, site: Site) -> WantedGroup:
        machine, _ = self._probed(site, "cpu")
        cells = self._benchmark.labelled(group, about, site.name)
        recipes, skipped = [], list[str | None]()
        for cell, labelled in zip(group, cells, strict=True):
            try:
                recipe = recipe_on(self._benchmark, cell, machine)
                if recipe.backend == "cuda" and not self._probed(site, "cuda")[0].cuda_versions:
                    raise Unavailable(NO_CUPY)
                recipes.append((labelled, recipe))
                skipped.append(None)
            except Unavailable as reason:
                skipped.append(str(reason))
        if not recipes:
            return WantedGroup(cells, skipped, describe(machine))
        baseline, control = recipes[0][0], None
        if self._benchmark.settings.control and about.compare:
            control = baseline | {about.compare: f"{baseline[about.compare]} (control)"}
            cells, skipped = [*cells, control], [*skipped, None]
        timed, profiles = self._ask(recipes, site, control), list(self._profiles(recipes, site))
        return WantedGroup(cells, skipped, describe(machine), timed, profiles)
