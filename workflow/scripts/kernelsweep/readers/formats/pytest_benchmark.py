"""pytest-benchmark's JSON. Each round is a run if the file has its `data`, and else the median is."""

from collections.abc import Iterator
from typing import Any

from kernelsweep.model.run import Lines
from kernelsweep.readers.documents import Printed, exports, value_of
from kernelsweep.readers.draft import Draft, Format

_SUMMARIES = ("min", "max", "mean", "median", "stddev", "iqr")


def _axes(benchmark: Any) -> dict[str, str]:
    name, parameters = str(benchmark["name"]), benchmark.get("params") or {}
    # An object is saved with its address, which differs from run to run.
    if all(
        isinstance(v, str | bool | None) and " at 0x" not in str(v) for v in parameters.values()
    ):
        own = {("parameter name" if a == "name" else a): str(v) for a, v in parameters.items()}
        return {"name": name.partition("[")[0] if parameters else name} | own
    return {"name": name}


def read(lines: Lines) -> Iterator[Draft]:
    for details, document in exports(lines, "machine_info"):
        cpu = document["machine_info"].get("cpu") or {}
        hardware = (
            {"cpu": str(model)} if (model := cpu.get("brand_raw") or cpu.get("brand")) else {}
        )
        for benchmark in document["benchmarks"]:
            stats, axes = benchmark["stats"], _axes(benchmark)
            own = details | {"test": str(benchmark.get("fullname", benchmark["name"]))}
            extras = [
                v
                for key in _SUMMARIES
                for v in value_of(f"time {key}", stats.get(key), "s", better=None)
            ]
            for key, printed in {
                "rounds": stats.get("rounds"),
                **(benchmark.get("extra_info") or {}),
            }.items():
                extras += value_of(f"its {key}" if key == "time" else key, printed, "", better=None)
            data = stats.get("data") or []
            is_whole = data and all(isinstance(time, Printed) for time in data)
            for time in data if is_whole else [stats["median"]]:
                yield Draft(
                    value_of("time", time, "s"), axes, extras=extras, hardware=hardware, details=own
                )
                extras = []


READER = Format(read, markers=('"machine_info"',), priority=-115, is_a_log=False)
