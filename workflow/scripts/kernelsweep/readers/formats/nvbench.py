"""NVBench's JSON. Each state is a run."""

from collections.abc import Iterator

from kernelsweep.model.run import Lines
from kernelsweep.readers.documents import read_document, value_of
from kernelsweep.readers.draft import Draft, Format

_HEADLINE = "nv/cold/time/gpu/mean"
_UNITS = {"duration": "s", "item_rate": "1/s", "byte_rate": "B/s", "bytes": "B", "frequency": "1/s"}


def read(lines: Lines) -> Iterator[Draft]:
    document = read_document(lines)
    devices = {device["id"]: device["name"] for device in document["devices"]}
    for benchmark in document["benchmarks"]:
        for state in benchmark["states"]:
            axes = {"name": benchmark["name"]} | {
                axis["name"]: str(axis["value"]) for axis in state["axis_values"] or []
            }
            run = Draft(axes=axes, hardware={"gpu": devices.get(state["device"], "")})
            if state.get("is_skipped"):
                run.skipped = state.get("skip_reason") or "NVBench skipped it"
            for summary in sorted(
                state["summaries"] or [], key=lambda summary: summary["tag"] != _HEADLINE
            ):
                printed = next(
                    (
                        item["value"]
                        for item in summary.get("data") or []
                        if item["name"] == "value"
                    ),
                    None,
                )
                judged = {} if summary["tag"].endswith("/mean") else {"better": None}
                run.values += value_of(
                    summary["tag"], printed, _UNITS.get(summary.get("hint"), ""), **judged
                )
            yield run


READER = Format(read, markers=('"axis_values"', '"nv/cold/'), priority=-110)
