"""From all that a user's rules have matched in one output to the values of each benchmark in it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.metric import MetricRule
from kernelsweep.model.run import Value
from kernelsweep.readers.medians import median_run
from kernelsweep.readers.patterns import Found, Printed
from kernelsweep.units import direction


def _sum(values: Sequence[Value], divisor: int = 1) -> Value:
    number, resolution = sum(v.number for v in values), sum(v.resolution for v in values)
    return replace(values[0], number=number / divisor, resolution=resolution / divisor)


def _taken(rule: MetricRule, values: list[Value]) -> Value:
    first = values[0]
    for value in values:
        if not math.isfinite(value.number):
            return value  # which fails the cell
        if value.metric.unit != first.metric.unit:
            raise Unreadable(f"{rule.name} matches values in different kinds of unit")
    match rule.take or ("median" if rule.reader else None):
        case "sum" | "mean" as take:
            return _sum(values, len(values) if take == "mean" else 1)
        case "min" | "max" as take:
            return (min if take == "min" else max)(values, key=lambda value: value.number)
        case "median":
            return median_run([[value] for value in values])[0]
        case "first":
            return first
        case None if other := next((v for v in values if v.number != first.number), None):
            raise Unreadable(
                f"{rule.name} matches {len(values):,} times, with different values (lines {first.line} and"
                f" {other.line}). Narrow its pattern, or give it `take`: first, last, min, max, mean, median or sum"
            )
    return values[-1]


def _as_tree(name: str, timers: dict[tuple[str, ...], Value]) -> list[Value]:
    """The rule stands for the root of its own name, or else for all the roots together."""
    roots = [path for path in timers if len(path) == 1]
    top = next((path for path in roots if len(roots) == 1 or path[0].lower() == name.lower()), ())
    ends = Counter([(name,), *(path[-n:] for path in timers for n in range(1, len(path) + 1))])
    names: dict[tuple[str, ...], str] = {top: name}
    for path in timers.keys() - {top}:  # with as many of its parents as it takes to be unique
        unique = (path[-n:] for n in range(1, len(path) + 1) if ends[path[-n:]] == 1)
        names[path] = "/".join(next(unique, ("", *path)))
    return [timers[top] if top else _sum([timers[path] for path in roots])] + [
        value.declared(name=names[path], phase_of=names.get(path[:-1]))
        for path, value in timers.items()
        if path != top
    ]


def _of_a_rule(rule: MetricRule, found: Sequence[Found]) -> dict[Printed, list[Value]]:
    """For each benchmark its value, with what the user has said of its metric, and then any phases."""
    gathered = defaultdict[Printed, dict[tuple[str, ...], list[Value]]](dict)
    for axes, value, path in found:
        gathered[axes].setdefault(path, []).append(value)
    result = {}
    for axes, by_path in gathered.items():
        taken = {path: _taken(rule, values) for path, values in by_path.items()}
        value, *phases = [taken[()]] if () in taken else _as_tree(rule.name, taken)
        own = value.metric.better or direction(rule.name, value.metric.unit)
        better = {None: own, "neither": None}.get(rule.better, rule.better)
        said = {"phase_of": rule.phase_of, "kernel": rule.kernel, "watched": not rule.phase_of}
        result[axes] = [value.declared(better=better, **said), *phases]
    return result


def _named_phases(own: dict[Printed, list[Value]]) -> list[Value]:
    return [
        value.declared(name=" ".join((value.metric.name, *dict(axes).values())))
        for axes, (value, *_) in own.items()
    ]


def by_rule(
    rules: Sequence[MetricRule], found: Mapping[str, Sequence[Found]]
) -> list[dict[Printed, list[Value]]]:
    """The names within a phase of the whole run are no benchmarks: each is a phase."""
    each = {rule.name: _of_a_rule(rule, found[rule.name]) for rule in rules}
    for rule in rules:
        if rule.phase_of and len(each[rule.name]) > 1 and () in each.get(rule.phase_of, [()]):
            each[rule.name] = {(): _named_phases(each[rule.name])}
    units = {name: next(iter(own.values()))[0].metric.unit for name, own in each.items() if own}
    for rule in rules:
        own, whole = units.get(rule.name), units.get(rule.phase_of or "")
        if None not in (own, whole) and own != whole:
            raise Unreadable(
                f"{rule.name} is a phase of {rule.phase_of}, but their units are {own or 'none'} and"
                f" {whole or 'none'}. Give each a `unit`"
            )
    return list(each.values())


def by_benchmark(found: list[dict[Printed, list[Value]]]) -> dict[Printed, list[Value]]:
    """Each benchmark gets its own values, and those that were printed with fewer axes."""
    for own in (own for own in found if len(own) > 1 and () in own):
        own[((max(own)[0][0], "(no name)"),)] = own.pop(())
    every = dict.fromkeys(axes for own in found for axes in own)
    shapes = {frozenset(dict(axes)) for axes in every}

    def wider(axes: Printed) -> list[Printed]:
        fewer = sorted((s for s in shapes if s < dict(axes).keys()), key=len, reverse=True)
        return [tuple(pair for pair in axes if pair[0] in shape) for shape in fewer]

    covered = {other for axes in every for other in wider(axes)}
    return {
        axes: [
            value.declared(per_name=True) if key else value
            for own in found
            for key in [key for key in (axes, *wider(axes)) if key in own][:1]
            for value in own[key]
        ]
        for axes in every
        if axes not in covered
    }
