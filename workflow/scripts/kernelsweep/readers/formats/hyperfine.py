"""hyperfine's --export-json. Each of a command's times is a run."""

import re
from collections.abc import Iterator
from typing import Any

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.run import Lines
from kernelsweep.readers.documents import read_document, value_of
from kernelsweep.readers.draft import Draft, Format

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


def read(lines: Lines) -> Iterator[Draft]:
    results = read_document(lines)["results"]
    for result, command in zip(results, _commands(results), strict=True):
        axes = {"command": command} | {a: str(v) for a, v in result.get("parameters", {}).items()}
        extras = [
            v
            for key, name in _SUMMARIES.items()
            for v in value_of(name, result.get(key), "s", better=None)
        ]
        times = result["times"]
        for time, status in zip(
            times, result.get("exit_codes") or ["0"] * len(times), strict=False
        ):
            yield Draft(value_of("wall", time, "s"), dict(axes), _failure(status), extras=extras)
            extras = []


READER = Format(read, markers=('"command"',), compare="*", priority=-130)
