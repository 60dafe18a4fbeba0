"""Expand each benchmark's matrix into cells, and gather the cells into groups."""

import itertools
import math
from dataclasses import dataclass

from kernelsweep.campaign.config import ConfigError
from kernelsweep.campaign.schema import BenchmarkSection, Configuration
from kernelsweep.suites import get_suite
from kernelsweep.suites.interface import AxisValue, Cell, Suite
from kernelsweep.wording import nearest

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Benchmark:
    name: str
    settings: BenchmarkSection
    suite: Suite
    compare: str | None
    groups: list[list[Cell]]  # a group's first cell is its baseline
    remeasure: bool


def _axis_name(typed: str, suite: Suite, key: str) -> str:
    for name in (typed, typed.lower()):
        if name in suite.axes:
            return name
    raise ConfigError(key, f"the suite has no axis {typed!r}. {nearest(typed, suite.axes)}")


def _matrix(settings: BenchmarkSection, suite: Suite, key: str) -> dict[str, list[AxisValue]]:
    if not settings.matrix:
        raise ConfigError(
            key, f"the matrix is empty. Give values for one of: {', '.join(suite.axes)}."
        )
    matrix = {}
    for typed, texts in settings.matrix.items():
        where = f"{key}.{typed}"
        name = _axis_name(typed, suite, where)
        axis = suite.axes[name]
        if name in matrix:
            raise ConfigError(where, "this axis is given twice.")
        if not texts:
            example = "" if callable(axis.default) else f", such as {axis.default!r}"
            raise ConfigError(
                where, f"no values, so the matrix is empty. Give at least one{example}."
            )
        values: dict[AxisValue, None] = {}
        for text in texts:
            try:
                value = axis.parse(text)
            except ValueError as error:
                brackets = f" A list needs brackets: [{text}]." if "," in text else ""
                raise ConfigError(where, f"{text!r} is not valid. {error}{brackets}") from None
            if value in values:
                raise ConfigError(where, f"{text!r} is given twice.")
            values[value] = None
        matrix[name] = list(values)
    return matrix


def _completed(given: Cell, suite: Suite) -> Cell:
    cell: Cell = {}
    for name, axis in suite.axes.items():
        if name in given:
            cell[name] = given[name]
        else:
            cell[name] = axis.default(cell) if callable(axis.default) else axis.default
    return cell


def _benchmark(name: str, settings: BenchmarkSection, remeasure: bool) -> Benchmark:
    suite = get_suite(settings.suite)
    matrix = _matrix(settings, suite, f"benchmarks.{name}.matrix")
    compare = settings.compare or None
    if compare:
        compare = compare if compare in matrix else compare.lower()
        if compare not in matrix:
            problem = (
                f"{settings.compare!r} is not an axis of the matrix. {nearest(compare, matrix)}"
            )
            raise ConfigError(f"benchmarks.{name}.compare", problem)
    groups: dict[tuple[AxisValue, ...], list[Cell]] = {}
    for values in itertools.product(*matrix.values()):
        given = dict(zip(matrix, values, strict=True))
        shared = tuple(value for axis, value in given.items() if axis != compare)
        groups.setdefault(shared, []).append(_completed(given, suite))
    return Benchmark(name, settings, suite, compare, list(groups.values()), remeasure)


def expand(configuration: Configuration) -> list[Benchmark]:
    sections = configuration.benchmarks
    if not sections:
        raise ConfigError("benchmarks", "there are none. Each needs a name, a suite and a matrix.")
    sizes = {
        name: math.prod(map(len, section.matrix.values())) for name, section in sections.items()
    }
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
    return [
        _benchmark(name, section, remeasure=name in again or "all" in again)
        for name, section in sections.items()
    ]
