"""The `metrics` of a command or an import, checked and turned into rules."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

import regex
from pydantic import BeforeValidator, Field

from kernelsweep.model.metric import MetricRule, Reading
from kernelsweep.readers.reading import PROCESS_METRICS
from kernelsweep.readers.registry import installed_readers
from kernelsweep.suites.settings import Section, SettingError, blank_as_mapping, lower_case
from kernelsweep.wording import nearest

ALL_OF_READER = "*"
_BUILT_IN = [metric.name for metric in PROCESS_METRICS.values()]


class MetricSettings(Section):
    pattern: str | None = None
    json_path: Annotated[str | None, Field(alias="json")] = None
    reader: Annotated[str | None, BeforeValidator(lower_case)] = None
    metric: str | None = None
    file: str | None = None
    unit: str | None = None
    better: Annotated[Literal["lower", "higher", "neither"] | None, BeforeValidator(lower_case)] = (
        None
    )
    phase_of: str | None = None
    kernel: bool = False
    take: Annotated[
        Literal["first", "last", "min", "max", "mean", "median", "sum"] | None,
        BeforeValidator(lower_case),
    ] = None


def _spelt_out(metrics: Any) -> Any:
    if isinstance(metrics, str) and metrics:
        return {ALL_OF_READER: {"reader": metrics}}
    if not isinstance(metrics, dict):
        return blank_as_mapping(metrics)
    return {
        name: {"pattern": how} if isinstance(how, str) else how for name, how in metrics.items()
    }


Metrics = Annotated[dict[str, MetricSettings], BeforeValidator(_spelt_out)]


DecimalMark = Annotated[Literal["point", "comma"] | None, BeforeValidator(lower_case)]
MARKS = {"point": ".", "comma": ",", None: None}


def compiled(pattern: str, key: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise SettingError(key, f"not a regular expression: {error}.") from None


def _check(name: str, metrics: Metrics) -> None:
    key, how = "metrics" if name == ALL_OF_READER else f"metrics.{name}", metrics[name]
    if name in _BUILT_IN or not re.fullmatch(r"[^\W_].*|\*", name):
        raise SettingError(key, f"choose another name: {', '.join(_BUILT_IN)} are always recorded.")
    if sum(map(bool, (how.pattern, how.json_path, how.reader))) != 1:
        raise SettingError(key, "give exactly one of `pattern`, `json` and `reader`.")
    if how.reader and how.reader not in installed_readers():
        raise SettingError(
            key, f"there is no reader {how.reader!r}. {nearest(how.reader, installed_readers())}"
        )
    if how.pattern:
        pattern = compiled(how.pattern, key)
        if "value" not in pattern.groupindex and (
            not pattern.groups or 1 in map(pattern.groupindex.get, ("unit", "name", "indent"))
        ):
            raise SettingError(
                key, r"mark the number in the pattern, as in 'time: (?P<value>\S+)'."
            )
        if "indent" in pattern.groupindex and "name" not in pattern.groupindex:
            raise SettingError(key, "a pattern with the group `indent` needs the group `name` too.")
    above = [name]
    while (parent := metrics[above[-1]].phase_of if above[-1] in metrics else None) is not None:
        if parent in above:
            raise SettingError(f"{key}.phase_of", f"{parent} would be a phase of itself.")
        if parent not in (*metrics, *_BUILT_IN):
            raise SettingError(
                f"{key}.phase_of",
                f"there is no metric {parent!r}. {nearest(parent, [*metrics, *_BUILT_IN])}",
            )
        above.append(parent)


def reading_of(metrics: Metrics, check: str | None, decimal: str | None) -> Reading:
    for name in metrics:
        _check(name, metrics)
    if check:
        compiled(check, "check")
    reading = Reading(check=check, decimal=MARKS[decimal])
    if whole := metrics.get(ALL_OF_READER):
        return replace(reading, reader=whole.reader, file=whole.file)
    rules = [MetricRule(name, **how.model_dump(by_alias=True)) for name, how in metrics.items()]
    return replace(reading, rules=rules)
