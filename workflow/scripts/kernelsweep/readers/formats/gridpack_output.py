"""The whole output of a gridpack or of a launch. Its channels' [COUNTERS] blocks are summed."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.formats.counters import PROGRAM, counter
from kernelsweep.readers.formats.gridpack_summary import as_launch
from kernelsweep.readers.formats.mg_axes import axes_of_path, hardware_in, model_of_folder
from kernelsweep.readers.quantities import NUMBER, quantity

_VALUES = {
    "total": (re.compile(rf"GridPackCmd\.launch finished in ({NUMBER}) seconds"), "s", {}),
    "elapsed": (re.compile(r"^ELAPSED: (\d+) seconds"), "s", {}),
    "by time": (re.compile(r"system ([\d:.]{4,20})elapsed "), "s", {}),  # GNU time's
    "events": (re.compile(r"Nb of events :\s+(\d+)$"), "", {"better": None}),
    "cross_section": (
        re.compile(rf"Cross-section :\s+({NUMBER}) \+- \S+ pb"),
        "pb",
        {"better": None},
    ),
}
_BACKEND = re.compile(
    r"/madevent -> (?:build\.([a-z0-9]+)_\S+/)?madevent_(\w+)$|with '(?:cpp(?=\w))?(\w+)' matrix elements"
)
_PROCESS = re.compile(r"(?:WRITE GRIDCARD|INFO: load configuration from) \S*/([^/\s]+)\.mad/")


def read(lines: Lines) -> Iterator[Draft]:
    run, is_gridpack, has_ended = Draft(), False, False
    found: dict[str, Value] = {}
    sums: dict[str, Value] = {}
    for number, line in lines:
        is_gridpack |= "GridPackCmd" in line
        # The scripts print a time after a failed launch too.
        has_ended |= "GridPackCmd.launch finished" in line or "Nb of events" in line
        if machine := hardware_in(line):
            run.hardware = machine
        elif backend := _BACKEND.search(line):
            run.axes["backend"] = (backend[1] or backend[2] or backend[3]).lower()
            run.axes |= {a: v for a, v in axes_of_path(line).items() if a == "precision"}
        elif process := _PROCESS.match(line):
            run.axes |= {"process": process[1], "model": model_of_folder(line) or "sm"}
        elif values := counter(number, line):
            time, name = values[0], values[0].metric.name
            if name == PROGRAM:
                run.extras.append(time.declared(name=f"{PROGRAM} of a channel"))
            if before := sums.get(name):
                events = (before.events or 0) + (time.events or 0) or None
                time = replace(
                    before,
                    number=before.number + time.number,
                    resolution=before.resolution + time.resolution,
                    events=events,
                )
            sums[name] = time
        for name, (pattern, unit, declared) in _VALUES.items():
            if match := pattern.search(line):
                found[name] = quantity(name, match[1], unit, number, **declared)
    if timed := found.pop("by time", None):
        found.setdefault("elapsed", timed.declared(name="elapsed"))
    if is_gridpack:
        found.pop("cross_section", None)  # a gridpack prints 0 +- 0
    if "total" in found:
        yield as_launch(replace(run, values=[*found.values(), *sums.values()]))
    elif "elapsed" in found and has_ended:
        yield replace(run, values=[found.pop("elapsed"), *found.values(), *sums.values()])
    else:
        yield replace(run, extras=[], failure=INCOMPLETE)


READER = Format(read, markers=("GridPackCmd.", "M A D E V E N T"), compare="backend", priority=-20)
