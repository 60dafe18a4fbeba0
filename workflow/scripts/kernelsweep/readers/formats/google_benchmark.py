"""Google Benchmark's JSON. Repetitions are runs; its aggregates are kept beside them."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.run import Lines
from kernelsweep.readers.documents import read_document, value_of
from kernelsweep.readers.draft import Draft, Format


def read(lines: Lines) -> Iterator[Draft]:
    for entry in read_document(lines)["benchmarks"]:
        name, aggregate = str(entry.get("run_name", entry["name"])), entry.get("aggregate_name")
        # Older files have no run_type, and know an aggregate only by the end of its name.
        if entry.get("run_type") != "iteration" and (
            old := re.fullmatch(r"(.*)_(mean|median|stddev|cv)", name)
        ):
            name, aggregate = old[1], old[2]
        run = Draft(axes={"name": name})
        if entry.get("error_occurred") or entry.get("skipped"):
            error, run.skipped = entry.get("error_message"), entry.get("skip_message")
            run.failure = Failure(Cause.CRASH, str(error)) if error else None
        relative = entry.get("aggregate_unit") == "percentage" or aggregate == "cv"
        time_unit = entry.get("time_unit", "ns")
        for key, unit in (
            ("real_time", time_unit),
            ("cpu_time", time_unit),
            ("items_per_second", "1/s"),
            ("bytes_per_second", "B/s"),
        ):
            if aggregate:
                run.extras += value_of(
                    f"{key} {aggregate}", entry.get(key), "" if relative else unit, better=None
                )
            elif not run.skipped:
                run.values += value_of(key, entry.get(key), unit)
        if run.values or run.extras or run.failure or run.skipped:
            yield run


READER = Format(read, markers=('"real_time"', '"error_occurred"'), priority=-120)
