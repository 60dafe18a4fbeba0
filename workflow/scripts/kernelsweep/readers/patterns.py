"""Find the metrics that a user declares: by regular expression, by JSON path, or by a reader's name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.metric import MetricRule
from kernelsweep.model.run import Value
from kernelsweep.readers.details import told_apart
from kernelsweep.readers.documents import documents
from kernelsweep.readers.quantities import own_unit, quantity
from kernelsweep.readers.registry import reader_named
from kernelsweep.readers.searching import Match, group_names, matches
from kernelsweep.readers.text import TOO_LONG, Text
from kernelsweep.units import parse_unit
from kernelsweep.wording import nearest

Printed = tuple[tuple[str, str], ...]  # the axes that tell a benchmark from others in one output
MAY_BE_CUT = "line {} has no line end, so its last number may be cut short; add one if it is whole"
_NUMBER = re.compile(
    r"(?<![\d.])(?<!\d,)(?:\d++(?:(?:,\d{3})++(?!\d)(?:\.\d++)?|[.,]\d++)?|(?<!\w)\.\d++)"
    r"(?:[eE][+-]?\d++)?+(?![.,]?\d)"
)


class Found(NamedTuple):
    axes: Printed
    value: Value
    path: tuple[str, ...] = ()  # in a tree of timers, the names from the root down to this one


def axes_of(rule: MetricRule) -> list[str]:
    """Those that its pattern's named groups make."""
    names = group_names(rule.pattern or "")
    reserved = ("value", "unit", "indent", "name") if "indent" in names else ("value", "unit")
    return [name for name in names if name not in reserved]


def _may_be_cut(match: Match) -> bool:
    """A unit that is known shows that the number before it is whole."""
    if match.open_group not in ("value", "unit"):
        return bool(match.open_group)
    text = match.groups[match.open_group]
    unit = text if match.open_group == "unit" else (own_unit(text) or ("", text[-1:]))[1]
    return not parse_unit(unit).is_known


def _require_a_whole_number(rule: MetricRule, match: Match) -> None:
    """`[\\d.]+` takes 9.5 from 9.5e-05, and `\\d+ ms` takes 25 from 0.25 ms."""
    value, start = match.groups["value"], len(match.before)
    for number in _NUMBER.finditer(match.before + value + match.after):
        is_cut = any(number.start() < end < number.end() for end in (start, start + len(value)))
        if is_cut and re.sub(r"\.0+$", "", number[0]) != value:
            raise Unreadable(
                f"{rule.name}: on line {match.line}, the pattern takes only {value} of the number"
                rf" {number[0]}. Write (?P<value>\S+), and spell out what is beside it"
            )


def _pattern_values(rule: MetricRule, text: Text, notes: list[str]) -> Iterator[Found]:
    assert rule.pattern
    names, above = axes_of(rule), list[tuple[int, str]]()
    for match in matches(rule.pattern, text):
        if _may_be_cut(match):
            notes.append(MAY_BE_CUT.format(match.line))
            continue
        _require_a_whole_number(rule, match)
        groups = match.groups
        unit = groups.get("unit", "") if rule.unit is None else rule.unit
        axes = tuple((name, label) for name in names if (label := groups[name].strip()))
        if "indent" in groups:
            depth = len(groups["indent"].expandtabs())
            above = [
                *(entry for entry in above if entry[0] < depth),
                (depth, groups["name"].strip()),
            ]
        value = quantity(rule.name, groups["value"], unit, match.line)
        yield Found(axes, value, tuple(name for _, name in above))


def _json_values(rule: MetricRule, text: Text) -> Iterator[Found]:
    assert rule.json
    steps = re.findall(r"[^.\[\]]+", rule.json)
    found: Any
    for line, found in documents(text.lines(), "{["):
        try:
            for step in [rule.json] if rule.json in found else steps:
                found = found[int(step)] if isinstance(found, list) else found[step]
        except (ValueError, LookupError, TypeError):
            continue
        for number in found if isinstance(found, list) else [found]:
            own_line = getattr(number, "line", line)
            yield Found((), quantity(rule.name, str(number), rule.unit or "", own_line))


def read_with(reader: str, text: Text) -> dict[Printed, list[list[Value]]]:
    """The values of each run, for each benchmark in the output."""
    if text.gap:
        raise Unreadable(TOO_LONG)
    try:
        runs = list(reader_named(reader).read(text.lines()))
    except (LookupError, TypeError, ValueError, AttributeError):  # JSON of another shape
        return {}
    found = defaultdict(list)
    for run in told_apart(runs):
        if run.failure:
            raise Unreadable(run.failure.reason)
        if run.values:
            found[tuple(run.axes.items())].append(run.values)
    return found


def _reader_values(rule: MetricRule, text: Text) -> Iterator[Found]:
    assert rule.reader
    name, benchmarks = rule.metric or rule.name, read_with(rule.reader, text).items()
    found = [(axes, value) for axes, runs in benchmarks for run in runs for value in run]
    if found and name not in (names := [value.metric.name for _, value in found]):
        raise Unreadable(f"{rule.reader} found no {name!r}. {nearest(name, names)}")
    return (Found(axes, v.declared(name=rule.name)) for axes, v in found if v.metric.name == name)


def find(rule: MetricRule, text: Text, notes: list[str]) -> list[Found]:
    """All that it matches. What is passed over is added to the notes."""
    if rule.pattern:
        return list(_pattern_values(rule, text, notes))
    return list(_json_values(rule, text) if rule.json else _reader_values(rule, text))


def unmatched(rule: MetricRule) -> str:
    what = f"the pattern '{rule.pattern}'" if rule.pattern else f"the JSON path {rule.json}"
    return f"{rule.name}: nothing matches {f'the format {rule.reader}' if rule.reader else what}"
