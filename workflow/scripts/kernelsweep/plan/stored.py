"""A plan that measures nothing: each group gets its latest attempt, whatever made it.

Keys depend on sources, compilers and hardware, so here attempts are found by their cells' axes.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.analysis.machines import describe
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.model.attempt import Header, StoredCell
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Machine
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import ProfileSource, Source, WantedGroup
from kernelsweep.parsing.attempts import by_axes
from kernelsweep.plan.derived import derived_requests, parse_request
from kernelsweep.plan.groups import NO_CUPY, PROFILE_READINGS, recipe_on
from kernelsweep.plan.jobs import Plan, Planner
from kernelsweep.store.attempts import Damaged, attempts_of, read_header, time_of
from kernelsweep.suites.settings import SettingError


@dataclass(frozen=True, eq=False)
class _Stored:
    path: str
    header: Header
    find: Callable[[Cell], StoredCell | None]


def _oldest_first(results: Path, benchmark: str) -> list[_Stored]:
    found = []
    headers: dict[str, Header] = {}  # a folder's attempts have the same cells, even a damaged one
    for path in attempts_of(results, benchmark):
        with contextlib.suppress(Damaged):
            headers[os.path.dirname(path)] = read_header(results / path)
        if header := headers.get(os.path.dirname(path)):
            found.append(_Stored(path, header, by_axes(header.cells)))
    return sorted(found, key=lambda stored: (time_of(stored.path), stored.header.started))


def ran_on_a_cluster(results: Path, benchmarks: Iterable[Benchmark]) -> bool:
    """Judged by the campaign's newest attempt."""
    paths = [path for benchmark in benchmarks for path in attempts_of(results, benchmark.name)]
    with contextlib.suppress(Damaged):
        return bool(paths) and read_header(results / max(paths, key=time_of)).exclusive is not None
    return False


def _why_skipped(benchmark: Benchmark, cell: Cell, machine: Machine) -> str | None:
    try:
        recipe = recipe_on(benchmark, cell, machine.hardware)
    except Unavailable as reason:
        return str(reason)
    except SettingError:  # its sources are not here
        return None
    return NO_CUPY if recipe.backend == "cuda" and not machine.cuda_versions else None


class _Finder:
    def __init__(self, benchmark: Benchmark, stored: list[_Stored], has_platforms: bool) -> None:
        self._axes = [axis for axis in benchmark.suite.axes if axis in _given_axes(benchmark)]
        self._axes += ["platform"] * has_platforms
        self._holding = defaultdict(list)
        for age, one in enumerate(reversed(stored)):
            for cell in one.header.cells:
                self._holding[tuple(map(cell.axes.get, self._axes))].append((age, one))

    def holding(self, cells: list[Cell]) -> list[_Stored]:
        """The attempts with any of these cells, newest first."""
        found = {
            age: one
            for cell in cells
            for age, one in self._holding.get(tuple(map(cell.get, self._axes)), ())
            if one.find(cell)
        }
        return [found[age] for age in sorted(found)]


def _given_axes(benchmark: Benchmark) -> set[str]:
    return {name for typed in benchmark.settings.matrix for name in (typed, typed.lower())}


def _wanted(
    benchmark: Benchmark,
    group: list[Cell],
    cells: list[Cell],
    finders: dict[str, _Finder],
    newest: Machine | None,
) -> WantedGroup:
    """`cells` are the group's, with the added axes. `newest` is the campaign's latest machine there."""

    def skipped_in(stored: _Stored | None) -> list[str | None]:
        machine = stored.header.machine if stored else newest
        return [
            _why_skipped(benchmark, plain, machine)
            if machine and not (stored and stored.find(cell))
            else None
            for plain, cell in zip(group, cells, strict=True)
        ]

    def lacks(stored: _Stored) -> int:
        return sum(
            not (why or stored.find(c)) for c, why in zip(cells, skipped_in(stored), strict=True)
        )

    timed = min(finders[""].holding(cells), key=lacks, default=None)
    if not timed:
        return WantedGroup(cells, skipped_in(None), describe(newest) if newest else None)
    own = {id(found): cell for cell in cells if (found := timed.find(cell))}
    controls = [
        c.axes
        for c in timed.header.cells
        if c.control_of and id(timed.find(c.control_of)) == next(iter(own))
    ]
    profiles = []
    for kind, reading in PROFILE_READINGS.items():
        for stored in finders[kind].holding(cells):
            if same := [cell for cell in own.values() if _same_program(timed, stored, cell)]:
                profiles.append(ProfileSource(Source(stored.path), reading, same))
                break
    skipped = skipped_in(timed) + [None] * len(controls)
    return WantedGroup(cells + controls, skipped, None, Source(timed.path), profiles)


def _same_program(timed: _Stored, profiled: _Stored, cell: Cell) -> bool:
    first, second = timed.find(cell), profiled.find(cell)
    return (
        first is not None
        and second is not None
        and first.builds.items() <= second.builds.items()
        and first.options.items() <= second.options.items()
        and timed.header.machine.hardware.cpu == profiled.header.machine.hardware.cpu
    )


def plan_stored(planner: Planner) -> Plan:
    configuration, benchmarks = planner.configuration, planner.benchmarks
    results, platforms = configuration.workspace.results, configuration.platforms
    stored = {benchmark.name: _oldest_first(results, benchmark.name) for benchmark in benchmarks}
    headers = sorted(
        (one.header for own in stored.values() for one in own), key=lambda h: h.started
    )
    newest = {h.cells[0].axes.get("platform", "") if platforms else "": h.machine for h in headers}
    parsing = []
    for benchmark in benchmarks:
        own = stored[benchmark.name]
        latest = [one.header for one in own[-1:]] or headers[-1:]
        has_platforms = bool(platforms) and any("platform" in h.cells[0].axes for h in latest)
        about, finders = (
            benchmark.describe(has_platforms),
            {"": _Finder(benchmark, own, has_platforms)},
        )
        for kind in PROFILE_READINGS:
            finders[kind] = _Finder(
                benchmark, _oldest_first(results, f"{about.name} ({kind})"), has_platforms
            )
        groups = [
            _wanted(
                benchmark, group, benchmark.labelled(group, about, name), finders, newest.get(name)
            )
            for group in benchmark.groups
            for name in (benchmark.platforms_for(group, platforms) if has_platforms else [""])
        ]
        shown = {group.timed.attempt for group in groups}
        earlier = [path for path in attempts_of(results, about.name) if path not in shown]
        parsing.append(parse_request(benchmark, about, groups, earlier))
    return Plan(
        derived_requests(parsing, configuration.imports, planner.code, planner.command, True)
    )
