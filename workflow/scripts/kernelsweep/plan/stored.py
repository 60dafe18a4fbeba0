"""A plan that measures nothing: each group gets its latest attempt, whatever made it.

Keys depend on sources, compilers and hardware, so here attempts are found by their cells' axes.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kernelsweep.analysis.machines import describe
from kernelsweep.campaign.cells import Benchmark, expand
from kernelsweep.model.attempt import Header, StoredCell
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Machine
from kernelsweep.model.recipe import AxisValue, Cell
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
        recipe = recipe_on(benchmark, cell, machine)
    except Unavailable as reason:
        return str(reason)
    except SettingError:  # another package's suite may still look for its sources
        return None
    return NO_CUPY if recipe.backend == "cuda" and not machine.cuda_versions else None


class _Index:
    """A benchmark's attempts, or those of one kind of its profiles, by the cells that they hold."""

    def __init__(self, stored: list[_Stored], axes: list[str]) -> None:
        self._axes, self._holding = axes, defaultdict(list)
        for age, one in enumerate(reversed(stored)):
            for cell in one.header.cells:
                self._holding[tuple(map(cell.axes.get, axes))].append((age, one))

    def holding(self, cells: list[Cell]) -> list[_Stored]:
        """The attempts with any of these cells, newest first."""
        alike = ((cell, self._holding[tuple(map(cell.get, self._axes))]) for cell in cells)
        found = {age: one for cell, pairs in alike for age, one in pairs if one.find(cell)}
        return [found[age] for age in sorted(found)]


def _is_same_program(timed: _Stored, profiled: _Stored, cell: Cell) -> bool:
    if not ((first := timed.find(cell)) and (second := profiled.find(cell))):
        return False
    same_cpu = timed.header.machine.hardware.cpu == profiled.header.machine.hardware.cpu
    same_builds = first.builds.items() <= second.builds.items()
    return same_cpu and same_builds and first.options.items() <= second.options.items()


class _Matcher:
    """Finds the attempts for one benchmark's groups."""

    def __init__(
        self, benchmark: Benchmark, stored: list[_Stored], results: Path, has_platforms: bool
    ) -> None:
        self._benchmark, self.about = benchmark, benchmark.describe(has_platforms)
        given = {name for typed in benchmark.settings.matrix for name in (typed, typed.lower())}
        axes = [axis for axis in self.about.axes if axis in (*given, "platform")]
        self._former = {
            name: axis.former
            for name, axis in benchmark.suite.axes.items()
            if axis.former is not None and name not in given
        }
        self._timed = _Index(stored, axes)
        self._profiled = {
            kind: _Index(_oldest_first(results, f"{benchmark.name} ({kind})"), axes)
            for kind in PROFILE_READINGS
        }

    def _profiles(self, timed: _Stored, cells: list[Cell]) -> Iterator[ProfileSource]:
        wanted = {
            "regions": cells if getattr(self._benchmark.settings, "regions", False) else [],
            "nsight": list(filter(self._benchmark.is_profiled, cells)),
        }
        for kind, own in wanted.items():
            for stored in self._profiled[kind].holding(own):
                if same := [cell for cell in own if _is_same_program(timed, stored, cell)]:
                    yield ProfileSource(Source(stored.path), PROFILE_READINGS[kind], same)
                    break

    def match(self, group: list[Cell], platform: str, newest: Machine | None) -> WantedGroup:
        """`newest` is the last machine that the campaign met on this platform."""
        cells = self._benchmark.labelled(group, self.about, platform)
        if self._former and not any(
            all(map(one.find, cells)) for one in self._timed.holding(cells)
        ):
            as_before = [cell | self._former for cell in cells]
            if any(all(map(one.find, as_before)) for one in self._timed.holding(as_before)):
                cells = as_before

        def skipped(machine: Machine | None, find: Callable[[Cell], object]) -> list[str | None]:
            return [
                None if find(cell) or not machine else _why_skipped(self._benchmark, plain, machine)
                for plain, cell in zip(group, cells, strict=True)
            ]

        def cells_lacking(one: _Stored) -> int:
            reasons = zip(cells, skipped(one.header.machine, one.find), strict=True)
            return sum(not (why or one.find(cell)) for cell, why in reasons)

        if not (timed := min(self._timed.holding(cells), key=cells_lacking, default=None)):
            reasons = skipped(newest, lambda _cell: None)
            return WantedGroup(cells, reasons, describe(newest) if newest else None)
        baseline = next(filter(None, map(timed.find, cells)))
        controls = [cell.axes for cell in timed.header.cells if cell.control_of == baseline.axes]
        reasons = skipped(timed.header.machine, timed.find) + [None] * len(controls)
        profiles = list(self._profiles(timed, cells))
        return WantedGroup(cells + controls, reasons, None, Source(timed.path), profiles)


def _assign_unreadable(groups: list[WantedGroup], unreadable: set[str]) -> None:
    """An attempt with no header names no cells. The group that it replaced now looks the oldest."""
    times = {
        index: time_of(group.timed.attempt) if group.timed.attempt else ""
        for index, group in enumerate(groups)
        if not all(group.skipped)
    }
    oldest_first = sorted(times, key=times.__getitem__)
    for index, path in zip(oldest_first, sorted(unreadable, key=time_of)[::-1], strict=False):
        if times[index] <= time_of(path):
            groups[index] = replace(groups[index], timed=Source(path), profiles=[])


def plan_stored(planner: Planner) -> Plan:
    configuration, parsing = planner.configuration, []
    results, platforms = configuration.workspace.results, configuration.platforms
    without_sources = replace(configuration.workspace, has_sources=False)
    benchmarks = expand(replace(configuration, workspace=without_sources))
    stored = [_oldest_first(results, benchmark.name) for benchmark in benchmarks]
    headers = sorted((one.header for own in stored for one in own), key=lambda h: h.started)

    def platform_of(header: Header) -> AxisValue:
        return header.cells[0].axes.get("platform", "") if platforms else ""

    newest = {platform_of(header): header.machine for header in headers}
    for benchmark, own in zip(benchmarks, stored, strict=True):
        has_platforms = any(map(platform_of, [one.header for one in own[-1:]] or headers[-1:]))
        matcher = _Matcher(benchmark, own, results, has_platforms)
        groups = [
            matcher.match(group, name, newest.get(name))
            for group in benchmark.groups
            for name in (benchmark.platforms_for(group, platforms) if has_platforms else [""])
        ]
        paths = attempts_of(results, benchmark.name)
        _assign_unreadable(groups, set(paths) - {one.path for one in own})
        shown = {group.timed.attempt for group in groups}
        earlier = [path for path in paths if path not in shown]
        parsing.append(parse_request(benchmark, matcher.about, groups, earlier, results))
    return Plan(
        derived_requests(parsing, configuration, planner.code, planner.command, as_stored=True)
    )
