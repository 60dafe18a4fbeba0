"""Expand each benchmark's matrix into cells, and gather the cells into groups."""

import contextlib
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kernelsweep.campaign import ranges
from kernelsweep.campaign.config import ConfigError, Configuration, errors_under
from kernelsweep.campaign.platforms import Platform
from kernelsweep.model.attempt import Goal
from kernelsweep.model.metric import Reading
from kernelsweep.model.protocols import Suite
from kernelsweep.model.recipe import AxisValue, Cell
from kernelsweep.model.results import PREVIOUS, BenchmarkInfo
from kernelsweep.readers.reading import PROCESS_METRICS
from kernelsweep.suites.base import BaseSuite, installed_suites
from kernelsweep.suites.command.suite import CommandSettings
from kernelsweep.suites.settings import BenchmarkSettings, SettingError
from kernelsweep.wording import nearest, spelt

MAX_CELLS = 100_000
_ENTRY = "entry"  # the axis that tells a control from its baseline when nothing else is compared


@dataclass(frozen=True)
class Benchmark:
    name: str
    settings: BenchmarkSettings
    suite: Suite
    reading: Reading
    compared: list[str]
    groups: list[list[Cell]]  # a group's first cell is its baseline
    remeasure: bool
    is_profiled: Callable[[Cell], bool]
    subjects: dict[str, str]  # of the commits of a range
    notes: list[str]
    cluster_notes: list[str]

    @property
    def is_chained(self) -> bool:
        return (self.settings.against or "").lower() == PREVIOUS

    @property
    def compare(self) -> str | None:
        return next(iter(self.compared), None)

    def describe(self, has_platforms: bool) -> BenchmarkInfo:
        settings, axes, compare = self.settings, list(self.suite.axes), self.compare
        if settings.control and not compare:
            compare = _ENTRY if _ENTRY not in axes else f"control_{_ENTRY}"
            axes.append(compare)
        axes = ["platform", *axes] if has_platforms else axes
        return BenchmarkInfo(
            self.name,
            settings.suite,
            axes,
            compare,
            settings.margin,
            list(settings.fail_on),
            settings.scaling,
            candidates=self.candidates(has_platforms),
            against=PREVIOUS if self.is_chained else None,
            subjects=self.subjects,
            compared=self.compared if len(self.compared) > 1 else [],
            find=settings.find,
            notes=self.notes + self.cluster_notes * has_platforms,
            idle=[
                name
                for name, axis in self.suite.axes.items()
                if axis.applies and not any(map(axis.applies, itertools.chain(*self.groups)))
            ],
        )

    def candidates(self, has_platforms: bool) -> int:
        """The cells that are compared with a baseline, counting those that a machine may skip."""
        each = sum(len(group) - 1 + self.settings.control for group in self.groups)
        if self.settings.find:
            # A search counts once. A later stretch of it must not reopen those before.
            start = self.groups[0][0][self.compared[0]]
            each = sum(group[0][self.compared[0]] == start for group in self.groups)
        return each * max(1, len(self.settings.platforms) * has_platforms)

    def goal(self, candidates: int) -> Goal:
        """`candidates` counts those of the whole campaign."""
        settings = self.settings
        return Goal(
            budget_s=settings.budget,
            rounds=settings.rounds,
            margin=settings.margin,
            candidates=max(1, candidates),
            is_gated=bool(settings.fail_on),
            find=settings.find,
            is_chained=self.is_chained,
        )

    def labelled(self, group: list[Cell], about: BenchmarkInfo, platform: str) -> list[Cell]:
        """The cells with the axes that `describe` adds."""
        added: Cell = {about.compare: "baseline"} if about.compare and not self.compare else {}
        added |= {"platform": platform} if platform else {}
        return [cell | added for cell in group]

    def platforms_for(self, group: list[Cell], platforms: Mapping[str, Platform]) -> list[str]:
        """The benchmark's platforms, or else the first that suits the group. "" if there are none."""
        needs_gpu = any(map(self.suite.needs_gpu, group))
        suitable = [
            name for name, platform in platforms.items() if platform.offers_gpus == needs_gpu
        ]
        return self.settings.platforms or [*suitable, *platforms, ""][:1]


def _axis_name(typed: str, axes: Iterable[str], key: str, owner: str = "matrix") -> str:
    if name := spelt(typed, axes):
        return name
    raise SettingError(
        key, f"the {owner} has no axis {typed!r}. {nearest(typed, axes) if axes else ''}".strip()
    )


def _values(texts: list[str], suite: Suite, axis: str, key: str) -> list[AxisValue]:
    values = []
    for text in texts:
        try:
            values.append(suite.axes[axis].parse(text))
        except ValueError as error:
            brackets = f" A list needs brackets: [{text}]." if "," in text else ""
            raise SettingError(key, f"{text!r} is not valid. {error}{brackets}") from None
    return values


def _matrix(settings: BenchmarkSettings, suite: Suite) -> dict[str, list[AxisValue]]:
    if not settings.matrix and "matrix" in settings.model_fields_set:
        advice = (
            f"Give values for one of: {', '.join(suite.axes)}."
            if suite.axes
            else "Leave it out, or give axes."
        )
        raise SettingError("matrix", f"the matrix is empty. {advice}")
    matrix = {}
    for typed, texts in settings.matrix.items():
        key = f"matrix.{typed}"
        name = _axis_name(typed, suite.axes, key, "suite")
        if name in matrix:
            raise SettingError(key, "this axis is given twice.")
        if not texts:
            default = suite.axes[name].default
            example = "" if callable(default) or not default else f", such as {default!r}"
            raise SettingError(
                key, f"no values, so the matrix is empty. Give at least one{example}."
            )
        if len(texts) == 1 and re.fullmatch(r"[\d.]+(, [\d.]+)+", texts[0]):
            raise SettingError(key, f"a list needs brackets: [{texts[0]}].")
        matrix[name] = _values(texts, suite, name, key)
    return matrix


def _bundles(matrix: dict[str, list[AxisValue]], tie: list[list[str]]) -> list[list[str]]:
    """Axes that step together; an axis that is not tied is a bundle of one."""
    tied: dict[str, list[str]] = {}
    for typed in tie:
        bundle = [_axis_name(name, matrix, "tie") for name in typed]
        if len({len(matrix[name]) for name in bundle}) > 1:
            counts = ", ".join(f"{name} has {len(matrix[name])}" for name in bundle)
            raise SettingError("tie", f"tied axes need as many values each, but {counts}.")
        for name in bundle:
            if name in tied:
                raise SettingError("tie", f"{name} is tied twice.")
            tied[name] = bundle
    return [tied.get(name, [name]) for name in matrix if tied.get(name, [name])[0] == name]


def _require_distinct(values: Iterable[Any], axis: str) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise SettingError(f"matrix.{axis}", f"{', '.join(map(repr, value))} is given twice.")
        seen.add(value)


def _selector(
    key: str, entries: list[dict[str, list[str]]], suite: Suite, matrix: dict[str, list[AxisValue]]
) -> Callable[[Cell], bool]:
    """A cell is selected if it has one of the values on every axis of some entry."""
    selections = []
    for entry in entries:
        named = {_axis_name(typed, matrix, key): texts for typed, texts in entry.items()}
        selections.append({axis: _values(texts, suite, axis, key) for axis, texts in named.items()})
        for axis, values in selections[-1].items():
            for value in set(values) - set(matrix[axis]):
                raise SettingError(
                    key,
                    f"{axis} has no value {value!r}. {nearest(str(value), map(str, matrix[axis]))}",
                )
    return lambda cell: any(
        all(cell[axis] in values for axis, values in one.items()) for one in selections
    )


def _given_cells(
    settings: BenchmarkSettings, suite: Suite, matrix: dict[str, list[AxisValue]]
) -> Iterator[Cell]:
    is_excluded = _selector("exclude", settings.exclude, suite, matrix)
    bundles = _bundles(matrix, settings.tie)
    steps = [list(zip(*(matrix[axis] for axis in bundle), strict=True)) for bundle in bundles]
    for bundle, step in zip(bundles, steps, strict=True):
        _require_distinct(step, bundle[0])
    for combination in itertools.product(*steps):
        cell = dict(zip(itertools.chain(*bundles), itertools.chain(*combination), strict=True))
        if not is_excluded(cell):
            yield cell


def _completed(given: Cell, suite: Suite) -> Cell:
    cell = dict(given)
    for name, axis in suite.axes.items():
        if name not in given:
            cell[name] = axis.default(cell) if callable(axis.default) else axis.default
        elif axis.excludes in given:
            raise SettingError(f"matrix.{name}", f"give {name} or {axis.excludes}, not both.")
    return {name: cell[name] for name in suite.axes}


def _reading(settings: BenchmarkSettings, suite: Suite) -> Reading:
    reading = suite.reading
    names = [metric.name for metric in reading.metrics]
    names = names or [
        *(rule.name for rule in reading.rules),
        *(m.name for m in PROCESS_METRICS.values()),
    ]
    if settings.headline and settings.headline not in names and not reading.reader:
        raise SettingError(
            "headline",
            f"there is no metric {settings.headline!r}. {nearest(settings.headline, names)}",
        )
    return replace(reading, headline=settings.headline or None)


def _compared(settings: BenchmarkSettings, matrix: dict[str, list[AxisValue]]) -> list[str]:
    for key in ("control", "fail_on"):
        if settings.find and getattr(settings, key):
            raise SettingError(key, f"it does not go with `find: {settings.find}`.")
    if settings.find and not settings.compare:
        if not (axes := [axis for axis, values in matrix.items() if len(values) > 1]):
            raise SettingError("find", "there is only one cell. Give an axis a second value.")
        return axes
    if len(settings.compare) == 1 and "," in (text := settings.compare[0]) and text not in matrix:
        raise SettingError("compare", f"a list needs brackets: [{text}].")
    axes = list(dict.fromkeys(_axis_name(typed, matrix, "compare") for typed in settings.compare))
    if len(axes) == 1:
        _require_distinct(zip(matrix[axes[0]]), axes[0])
    return axes


def _with_ranges_listed(
    name: str, settings: BenchmarkSettings, results: Path
) -> tuple[BenchmarkSettings, dict[str, str]]:
    """Also gives the commits' subjects."""
    if not isinstance(settings, CommandSettings):
        return settings, {}
    folder, subjects, revisions = Path(settings.folder).expanduser(), dict[str, str](), list[str]()
    for text in settings.matrix.get("rev", []):
        listed = ranges.commits_in(text, folder, results, name) if ".." in text else {}
        subjects |= listed
        revisions += listed or [text]
    matrix = settings.matrix | {"rev": revisions}
    return settings.model_copy(update={"matrix": matrix}) if subjects else settings, subjects


def _baselines_first(
    settings: BenchmarkSettings,
    suite: Suite,
    matrix: dict[str, list[AxisValue]],
    compared: list[str],
    groups: list[list[Cell]],
) -> list[list[Cell]]:
    if not (typed := settings.against):
        return groups
    if not compared:
        raise SettingError("against", "nothing is compared. Name an axis under `compare`.")
    if settings.find == "changes" or (settings.find and typed.lower() == PREVIOUS):
        raise SettingError("against", f"it does not go with `find: {settings.find}`.")
    if typed.lower() == PREVIOUS:
        return groups
    for axis in compared:
        with contextlib.suppress(ValueError):
            if (value := suite.axes[axis].parse(typed)) in matrix[axis]:
                return [sorted(group, key=lambda cell: cell[axis] != value) for group in groups]
    valid = [PREVIOUS, *(str(value) for axis in compared for value in matrix[axis])]
    raise SettingError("against", f"{typed!r} is not valid. {nearest(typed, valid)}")


def _benchmark(name: str, configuration: Configuration, remeasure: bool) -> Benchmark:
    results = configuration.workspace.results
    settings, subjects = _with_ranges_listed(name, configuration.benchmarks[name], results)
    suite = installed_suites()[settings.suite].load()(settings, configuration.workspace)
    matrix = _matrix(settings, suite)
    compared = _compared(settings, matrix)
    if settings.find == "changes" and len(compared) > 1:
        raise SettingError("compare", "`find: changes` searches one axis. Name it here.")
    bundles = _bundles(matrix, settings.tie)
    varied = {axis for bundle in bundles if set(compared) & set(bundle) for axis in bundle}
    groups: dict[tuple[AxisValue, ...], list[Cell]] = {}
    for given in _given_cells(settings, suite, matrix):
        shared = tuple(value for axis, value in given.items() if axis not in varied)
        groups.setdefault(shared, []).append(_completed(given, suite))
    if not groups:
        raise SettingError("exclude", "it leaves no cell, so the matrix is empty.")
    if settings.fail_on and all(len(group) == 1 for group in groups.values()):
        advice = (
            f"Give {compared[0]} a second value." if compared else "Name an axis under `compare`."
        )
        raise SettingError("fail_on", f"there is no verdict to fail on. {advice}")
    ordered = _baselines_first(settings, suite, matrix, compared, list(groups.values()))
    if settings.find == "changes":
        stored = [] if remeasure else ranges.stored_stretches(results, name)
        ordered = [part for g in ordered for part in ranges.in_stretches(g, compared[0], stored)]
    if isinstance(suite, BaseSuite):
        suite.groups = ordered
    return Benchmark(
        name,
        settings,
        suite,
        _reading(settings, suite),
        compared,
        ordered,
        remeasure,
        _selector("profile", settings.profile, suite, matrix),
        subjects,
        _unused_axes(suite, matrix, [bundle for bundle in bundles if varied.issuperset(bundle)]),
        _unused_gpus(settings, configuration.platforms),
    )


def _unused_axes(
    suite: Suite, matrix: dict[str, list[AxisValue]], compared: list[list[str]]
) -> list[str]:
    """One that is tied to an axis in use is a label."""
    unused = set(getattr(suite, "unused_axes", ()))
    return [
        f"No command holds {{{first}}}, so its values all run the same."
        for first, *tied in compared
        if unused.issuperset([first, *tied]) and len(matrix[first]) > 1
    ]


def _unused_gpus(settings: BenchmarkSettings, platforms: Mapping[str, Platform]) -> list[str]:
    """Without its GPU, a program may fall back on the CPU and say nothing."""
    offering = [name for name in settings.platforms if platforms[name].offers_gpus]
    if not offering or getattr(settings, "gpus", "") is not None:
        return []
    advice = "Give it `gpus: 1`, or `gpus: 0` if that is meant."
    return [f"Its jobs on {offering[0]} got no GPU. {advice}"]


def _size(settings: BenchmarkSettings) -> int:
    following = {name.lower() for bundle in settings.tie for name in bundle[1:]}
    return math.prod(
        len(values) for name, values in settings.matrix.items() if name.lower() not in following
    )


def expand(configuration: Configuration) -> list[Benchmark]:
    sections = configuration.benchmarks
    if not sections and not configuration.imports:
        raise ConfigError("benchmarks", "there are none. Each needs a name, a suite and a matrix.")
    sizes = {name: _size(section) for name, section in sections.items()}
    if sum(sizes.values()) > MAX_CELLS:
        raise ConfigError(
            f"benchmarks.{max(sizes, key=sizes.__getitem__)}.matrix",
            f"the campaign has {sum(sizes.values()):,} cells, and the limit is {MAX_CELLS:,}. "
            "Use fewer values, or split the campaign.",
        )
    again = configuration.remeasure
    if len(again) == 1 and again[0] not in sections:
        again = [name.strip() for name in again[0].split(",")]
    for name in again:
        if name not in (*sections, "all"):
            problem = f"there is no benchmark {name!r}. {nearest(name, [*sections, 'all'])}"
            raise ConfigError("remeasure", problem)
    benchmarks = []
    for name in sections:
        with errors_under(f"benchmarks.{name}"):
            benchmarks.append(_benchmark(name, configuration, name in again or "all" in again))
    return benchmarks
