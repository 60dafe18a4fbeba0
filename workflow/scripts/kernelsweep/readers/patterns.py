"""The metrics that a user declares: by regular expression, by JSON path, or by a reader's name."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.metric import MetricRule
from kernelsweep.model.run import Value
from kernelsweep.readers.medians import median_run
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.registry import reader_named
from kernelsweep.readers.text import TOO_LONG, gap_in, numbered, plain
from kernelsweep.units import direction
from kernelsweep.wording import nearest

Printed = tuple[tuple[str, str], ...]  # the axes that tell a benchmark from others in one output
_JSON_START = re.compile(r"^[ \t]*[\[{]", re.MULTILINE)
_MOST_JSON_STARTS = 1000  # from the end: each failed attempt costs a scan of what lies before it


def matches_in(rule: MetricRule, text: str, line: int = 1) -> Iterator[tuple[Printed, Value]]:
    assert rule.pattern
    counted = 0
    for match in re.finditer(rule.pattern, text, re.MULTILINE):
        groups = match.groupdict()
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        unit = (groups.get("unit") or "") if rule.unit is None else rule.unit
        value = quantity(rule.name, match["value" if "value" in groups else 1] or "", unit, line)
        yield ((("name", name),) if (name := (groups.get("name") or "").strip()) else ()), value


def _json_values(rule: MetricRule, text: str) -> Iterator[tuple[Printed, Value]]:
    """The values at the rule's path, in every JSON document that starts a line."""
    assert rule.json
    # Numbers stay as they were printed, so that their resolution is kept.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    starts = [match.end() - 1 for match in _JSON_START.finditer(text)]
    end = 0
    for start in dict.fromkeys(starts[:1] + starts[-_MOST_JSON_STARTS:]):
        if start < end:
            continue
        found: Any
        try:
            found, end = decoder.raw_decode(text, start)
            for step in [rule.json] if rule.json in found else re.findall(r"[^.\[\]]+", rule.json):
                found = found[int(step)] if isinstance(found, list) else found[step]
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        line = text.count("\n", 0, start) + 1
        for number in found if isinstance(found, list) else [found]:
            yield (), quantity(rule.name, str(number), rule.unit or "", line)


def read_with(reader: str, text: str) -> dict[Printed, list[list[Value]]]:
    """The values of each run, for each benchmark in the output."""
    if gap_in(text):
        raise Unreadable(TOO_LONG)
    try:
        runs = list(reader_named(reader).read(numbered(text)))
    except (LookupError, TypeError, ValueError, AttributeError):  # JSON of another shape
        return {}
    found = defaultdict(list)
    for run in runs:
        if run.failure:
            raise Unreadable(run.failure.reason)
        if run.values:
            found[tuple(run.axes.items())].append(run.values)
    return found


def _reader_values(rule: MetricRule, text: str) -> Iterator[tuple[Printed, Value]]:
    assert rule.reader
    name, benchmarks = rule.metric or rule.name, read_with(rule.reader, text).items()
    found = [(axes, value) for axes, runs in benchmarks for run in runs for value in run]
    if found and name not in (names := [value.metric.name for _, value in found]):
        raise Unreadable(f"{rule.reader} found no {name!r}. {nearest(name, names)}")
    return ((axes, v.declared(name=rule.name)) for axes, v in found if v.metric.name == name)


def _taken(values: list[Value], take: str) -> Value:
    for value in values:
        if not math.isfinite(value.number):
            return value  # which fails the cell
        if value.metric.unit != values[0].metric.unit:
            raise Unreadable(f"{value.metric.name} matches values in different kinds of unit")
    if take == "sum":
        return replace(
            values[0],
            number=sum(v.number for v in values),
            resolution=sum(v.resolution for v in values),
        )
    if take == "median":
        return median_run([[value] for value in values])[0]
    return values[0 if take == "first" else -1]


def declared_value(rule: MetricRule, values: list[Value]) -> Value:
    """One value from all that matched, with what the user has said of its metric."""
    value = _taken(values, rule.take or ("median" if rule.reader else "last"))
    own = value.metric.better or direction(rule.name, value.metric.unit)
    better = {None: own, "neither": None}.get(rule.better, rule.better)
    watched = not rule.phase_of
    return value.declared(
        better=better, phase_of=rule.phase_of, kernel=rule.kernel, watched=watched
    )


def _is_at_an_end(rule: MetricRule, found: Mapping[Printed, list[Value]], gap: int) -> bool:
    """Whether nothing that was left out at this line could have changed the value."""
    if list(found) != [()] or rule.reader:
        return False
    return {"first": found[()][0].line < gap, "last": found[()][-1].line > gap}.get(
        rule.take or "last", False
    )


def apply_rule(rule: MetricRule, streams: Sequence[str]) -> dict[Printed, Value]:
    """The rule's value for each benchmark, from the first of the output streams in which it matches."""
    find: Any = matches_in if rule.pattern else _json_values if rule.json else _reader_values
    for stream in streams:
        found, text = defaultdict(list), plain(stream)
        for axes, value in find(rule, text):
            found[axes].append(value)
        if (gap := gap_in(text)) and not _is_at_an_end(rule, found, gap):
            raise Unreadable(f"{rule.name}: {TOO_LONG}")
        if found:
            return {axes: declared_value(rule, values) for axes, values in found.items()}
    what = f"the pattern '{rule.pattern}'" if rule.pattern else f"the JSON path {rule.json}"
    raise Unreadable(
        f"{rule.name}: nothing matches {f'the format {rule.reader}' if rule.reader else what}"
    )
