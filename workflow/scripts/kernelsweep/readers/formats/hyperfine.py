"""hyperfine's --export-json, in which each of a command's times is a run, and its --export-csv."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.run import Lines
from kernelsweep.readers.documents import as_documents, exports, holds_json, value_of
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.sheet import in_any_style, read_export

_SUMMARIES = {key: f"wall {key}" for key in ("mean", "median", "stddev", "min", "max")}
_SUMMARIES |= {"user": "user", "system": "system"}


def _failure(status: str | None) -> Failure | None:
    if status is None:
        return Failure(Cause.CRASH, "killed by a signal")
    return Failure(Cause.CRASH, f"exit status {status}") if float(status) else None


def _template(series: list[Any]) -> str | None:
    """The command as it was typed, if putting the parameters' names back gives it."""

    def filled(template: str, result: Any) -> str:
        return re.sub(r"{(\w+)}", lambda m: result["parameters"].get(m[1], m[0]), template)

    for result in series:
        template = result["command"]
        for name, value in result["parameters"].items():
            template = template.replace(value, f"{{{name}}}")
        if all(filled(template, other) == other["command"] for other in series):
            return template
    return None


def _commands(results: list[Any]) -> list[str]:
    """A scan runs each command for each set of parameters, and prints it with their values filled in."""
    parameters = [result.get("parameters") for result in results]
    each = parameters.count(parameters[0]) if parameters and all(parameters) else 0
    if not each:
        return [str(result["command"]) for result in results]
    names = [_template(results[first::each]) or f"command {first + 1}" for first in range(each)]
    return [names[index % each] for index in range(len(results))]


def _with_plain_parameters(result: Any) -> Any:
    """Version 2 wraps each value."""
    given = (result.get("parameters") or {}).items()
    plain = {
        name: str(value["value"] if isinstance(value, dict) else value) for name, value in given
    }
    return result | {"parameters": plain, "command": result.get("name") or result["command"]}


def _runs_of_version_2(
    result: Any, axes: dict[str, str], details: dict[str, str]
) -> Iterator[Draft]:
    for measurement in result["measurements"]:
        time = measurement["time_wall_clock"]
        values = value_of("wall", time["value"], time["unit"])
        for name, other in measurement.items():
            if isinstance(other, dict) and other is not time:
                values += value_of(name, other["value"], other.get("unit") or "", better=None)
        yield Draft(
            values, dict(axes), _failure(measurement.get("exit_code", "0")), details=details
        )


def _runs(result: Any, axes: dict[str, str], details: dict[str, str]) -> Iterator[Draft]:
    extras = [
        value
        for key, name in _SUMMARIES.items()
        for value in value_of(name, result.get(key), "s", better=None)
    ]
    times = result.get("times") or [result["median"]]
    statuses = result.get("exit_codes") or ["0"] * len(times)
    memory = result.get("memory_usage_byte") or [None] * len(times)
    for time, status, peak in zip(times, statuses, memory, strict=True):
        values = value_of("wall", time, "s") + value_of("peak_memory", peak, "B", better=None)
        yield Draft(values, dict(axes), _failure(status), extras=extras, details=details)
        extras = []


def _from_csv(lines: Lines) -> Iterator[dict[str, Any]]:
    needed = {"command", "mean", "stddev", "median", "user", "system"}
    for row in as_documents(read_export(lines, needed, ("min", "max"))):
        named = {
            t.removeprefix("parameter_"): v for t, v in row.items() if t.startswith("parameter_")
        }
        yield row | {"parameters": named}


def read(lines: Lines) -> Iterator[Draft]:
    is_json, lines = holds_json(lines)
    each = (d["results"] for _, d in exports(lines, "results")) if is_json else [_from_csv(lines)]
    entries = itertools.count(1)  # a command can come twice, as after two kinds of --prepare
    for exported in each:
        results = list(map(_with_plain_parameters, exported))
        for result, command in zip(results, _commands(results), strict=True):
            runs = _runs_of_version_2 if "measurements" in result else _runs
            axes = {"command": command} | result["parameters"]
            yield from runs(result, axes, {"entry": str(next(entries))})


_MARKERS = ('"command"', *in_any_style("stddev"))
READER = Format(
    read,
    _MARKERS,
    "*",
    priority=-130,
    is_a_log=False,
    has_sure_markers=False,
    is_one_experiment=True,
)
