"""The metrics that a user declares: by regular expression, by JSON path, or by a reader's name."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.metric import MetricRule
from kernelsweep.model.run import Value
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.registry import reader_named
from kernelsweep.readers.text import numbered, plain
from kernelsweep.wording import nearest

_JSON_START = re.compile(r"^[ \t]*[\[{]", re.MULTILINE)
_MOST_JSON_STARTS = 1000  # from the end: each failed attempt costs a scan of what lies before it


class _Printed(str):
    """A JSON number as it was printed, so that its resolution is kept."""


def matches_in(rule: MetricRule, text: str, line: int = 1) -> Iterator[Value]:
    assert rule.pattern
    counted = 0
    for match in re.finditer(rule.pattern, text, re.MULTILINE):
        groups = match.groupdict()
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        unit = (groups.get("unit") or "") if rule.unit is None else rule.unit
        yield quantity(rule.name, match["value" if "value" in groups else 1] or "", unit, line)


def _json_values(rule: MetricRule, text: str) -> Iterator[Value]:
    """The values at the rule's path, in every JSON document that starts a line."""
    assert rule.json
    decoder = json.JSONDecoder(parse_float=_Printed, parse_int=_Printed, parse_constant=_Printed)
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
        for number in found if isinstance(found, list) else [found]:
            yield quantity(rule.name, str(number), rule.unit or "", text.count("\n", 0, start) + 1)


def read_with(reader: str, text: str) -> list[Value]:
    """The values of the output's last run."""
    try:
        runs = list(reader_named(reader).read(numbered(text)))
    except (LookupError, TypeError, ValueError, AttributeError):  # JSON of another shape
        return []
    for run in runs:
        if run.failure:
            raise Unreadable(run.failure.reason)
    return next((run.values for run in reversed(runs) if run.values), [])


def _reader_values(rule: MetricRule, text: str) -> Iterator[Value]:
    assert rule.reader
    values = {value.metric.name: value for value in read_with(rule.reader, text)}
    name = rule.metric or rule.name
    if values and name not in values:
        raise Unreadable(f"{rule.reader} found no {name!r}. {nearest(name, values)}")
    if values:
        yield values[name].renamed(rule.name)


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
        return sorted(values, key=lambda value: value.number)[len(values) // 2]
    return values[0 if take == "first" else -1]


def declared_value(rule: MetricRule, values: list[Value]) -> Value:
    """One value from all that matched, with what the user has said of its metric."""
    value = _taken(values, rule.take)
    better: Any = {None: value.metric.better, "neither": None}.get(rule.better, rule.better)
    return replace(
        value,
        metric=replace(value.metric, better=better, phase_of=rule.phase_of, kernel=rule.kernel),
    )


def apply_rule(rule: MetricRule, streams: Sequence[str]) -> Value:
    """The rule's value, from the first of the output streams in which it matches."""
    find: Any = matches_in if rule.pattern else _json_values if rule.json else _reader_values
    for stream in streams:
        if values := list(find(rule, plain(stream))):
            return declared_value(rule, values)
    what = f"the pattern '{rule.pattern}'" if rule.pattern else f"the JSON path {rule.json}"
    raise Unreadable(
        f"{rule.name}: nothing matches {f'the format {rule.reader}' if rule.reader else what}"
    )
