"""Google Benchmark's JSON and CSV. Repetitions are runs; its aggregates are kept beside them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.documents import as_documents, exports, holds_json, value_of
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.numbers import is_number
from kernelsweep.readers.sheet import in_any_style, read_export
from kernelsweep.units import direction, parse_unit
from kernelsweep.wording import count

_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_RATES = {"items_per_second": "1/s", "bytes_per_second": "B/s"}
_TIMES = ("real_time", "cpu_time")
_NO_COUNTERS = {
    "name", "run_name", "label", "family_index", "per_family_instance_index", "repetitions", "repetition_index",
    "threads", "iterations", "error_message", "skip_message",
}  # fmt: skip


def _values(entry: Any, is_relative: bool) -> list[Value]:
    time_unit, values = entry.get("time_unit") or "ns", []
    for key in dict.fromkeys([*_TIMES, *_RATES, *entry]):
        unit = "" if is_relative else time_unit if key in _TIMES else _RATES.get(key, "")
        judged = {"better": None} if direction(key, unit) == "unknown" else {}
        values += [] if key in _NO_COUNTERS else value_of(key, entry.get(key), unit, **judged)
    return values


def _runs(entries: Iterable[Any], details: dict[str, str]) -> Iterator[Draft]:
    runs: dict[object, list[Draft]] = {}
    aggregates: dict[object, dict[str, list[Value]]] = {}
    last, stretch, fitted = "", 0, []
    for entry in entries:
        name, aggregate = str(entry.get("run_name", entry["name"])), entry.get("aggregate_name")
        # Older files have no run_type, and know an aggregate only by the end of its name.
        if "run_type" not in entry and (old := _AGGREGATE.fullmatch(name)):
            name, aggregate = old[1], old[2]
        # A benchmark can be registered twice. Its repetitions are printed one after another.
        stretch, last = stretch + (name != last), name
        family = str(entry.get("family_index", stretch))
        own = runs.setdefault((name, family), [])
        is_relative = entry.get("aggregate_unit") == "percentage" or aggregate in ("cv", "RMS")
        values = _values(entry, is_relative or aggregate == "BigO")
        if aggregate:
            aggregates.setdefault((name, family), {})[aggregate] = values
            continue
        own.append(run := Draft(axes={"name": name}, details=details | {"family": family}))
        if entry.get("error_occurred"):
            run.failure = Failure(
                Cause.CRASH, str(entry.get("error_message") or "it reports an error")
            )
        elif entry.get("skipped"):
            run.skipped = entry.get("skip_message") or "it skipped itself"
        elif values and values[0].metric.name == _TIMES[0]:
            run.values = values
    key: Any
    for key, own in runs.items():
        found = aggregates.get(key, {})
        extras = [
            value.declared(name=f"{value.metric.name} {kind}", better=None)
            for kind, values in found.items()
            for value in values
        ]
        if not own and (typical := found.get("median") or found.get("mean")):
            own = [Draft(typical, {"name": key[0]}, details=details | {"family": key[1]})]
        elif not own:
            fitted.append(key[0])
        yield from (replace(run, extras=[] if index else extras) for index, run in enumerate(own))
    if fitted:
        yield Draft(
            note=f"the fitted complexity (BigO) of {count(len(fitted), 'benchmark')} is left out"
        )


def _from_csv(lines: Lines) -> Iterator[dict[str, Any]]:
    others = {"cpu_time", "error_occurred", *_RATES, *_NO_COUNTERS}
    for entry in as_documents(read_export(lines, {"name", "real_time", "time_unit"}, others)):
        has_failed = str(entry.get("error_occurred")).lower() == "true"
        # A program's own lines can lie between the rows.
        if (
            has_failed
            or parse_unit(entry["time_unit"]).name == "s"
            or _AGGREGATE.fullmatch(entry["name"])
        ):
            yield entry | {"error_occurred": has_failed}
        elif is_number(entry["real_time"]) and entry["time_unit"]:
            raise Unreadable(f"{entry['name']} has the time_unit {entry['time_unit']!r}")


def read(lines: Lines) -> Iterator[Draft]:
    is_json, lines = holds_json(lines)
    if not is_json:
        yield from _runs(_from_csv(lines), {})
    for details, document in exports(lines, "benchmarks"):
        yield from _runs(document["benchmarks"], details)


READER = Format(
    read,
    markers=(*in_any_style("real_time"), '"error_occurred"'),
    priority=-120,
    is_a_log=False,
    has_sure_markers=False,
)
