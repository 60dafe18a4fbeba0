"""NVBench's JSON. Each state is a run."""

from collections.abc import Iterator
from typing import Any

from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.documents import exports, value_of
from kernelsweep.readers.draft import Draft, Format

_HEADLINES = ("nv/cold/time/gpu/mean", "nv/cpu_only/time/cpu/mean", "nv/batch/time/gpu/mean")
_UNITS = {"duration": "s", "item_rate": "1/s", "byte_rate": "B/s", "bytes": "B", "frequency": "1/s"}
_TAGS = {  # for the names of releases before 2022
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "Average CPU Time (Cold)": "nv/cold/time/cpu/mean",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
}


def _listed(entries: Any) -> list[Any]:
    """Older files have a mapping by name where newer ones have a list."""
    if isinstance(entries, dict):
        return [entry | {"name": name} for name, entry in entries.items()]
    return entries or []


def _value(summary: Any) -> list[Value]:
    if "tag" in summary:
        tag, data = summary["tag"], summary.get("data")
    else:
        tag = _TAGS.get(summary["name"], summary["name"])
        data = summary.get("values") or {k: v for k, v in summary.items() if k != "name"}
    fields = {"hint": summary.get("hint")} | {item["name"]: item["value"] for item in _listed(data)}
    judged = {} if tag.endswith("/mean") else {"better": None}
    return value_of(tag, fields.get("value"), _UNITS.get(fields["hint"], ""), **judged)


def _rank(value: Value) -> int:
    return (*_HEADLINES, value.metric.name).index(value.metric.name)


def read(lines: Lines) -> Iterator[Draft]:
    for details, document in exports(lines, "benchmarks"):
        devices = {device["id"]: device["name"] for device in document["devices"] or []}
        for benchmark in document["benchmarks"]:
            for state in _listed(benchmark["states"]):
                axes = {axis["name"]: str(axis["value"]) for axis in _listed(state["axis_values"])}
                values = [
                    value for summary in _listed(state["summaries"]) for value in _value(summary)
                ]
                run = Draft(sorted(values, key=_rank), {"name": benchmark["name"]} | axes)
                if state.get("is_skipped"):
                    run.skipped = state.get("skip_reason") or "NVBench skipped it"
                run.hardware = {"gpu": devices.get(state["device"], "")}
                run.details = details | {
                    "gpu_index": str(state["device"]),
                    "index": str(benchmark.get("index")),
                }
                yield run


READER = Format(read, markers=('"axis_values"', '"nv/cold/'), priority=-110, is_a_log=False)
