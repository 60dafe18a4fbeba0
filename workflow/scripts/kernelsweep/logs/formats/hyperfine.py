"""hyperfine's --export-json. Each of a command's times is a run."""

from collections.abc import Iterator

from kernelsweep.logs.documents import read_document, value_of
from kernelsweep.logs.run import Lines, Run

MARKERS = ('"command"',)
COMPARE = "command"


def _failure(status: str | None) -> str | None:
    if status is None:
        return "killed by a signal"
    return f"exit status {status}" if float(status) else None


def read(lines: Lines) -> Iterator[Run]:
    for result in read_document(lines)["results"]:
        axes = {"command": str(result["command"])} | {
            a: str(v) for a, v in result.get("parameters", {}).items()
        }
        names = {name: f"wall {name}" for name in ("mean", "median", "stddev", "min", "max")} | {
            "user": "user",
            "system": "system",
        }
        extras = [
            v
            for key, name in names.items()
            for v in value_of(name, result.get(key), "s", better=None)
        ]
        times = result["times"]
        for time, status in zip(
            times, result.get("exit_codes") or ["0"] * len(times), strict=False
        ):
            yield Run(value_of("wall", time, "s"), dict(axes), _failure(status), extras=extras)
            extras = []
