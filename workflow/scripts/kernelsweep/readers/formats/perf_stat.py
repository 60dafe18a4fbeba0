"""What `perf stat` prints, also with -x. Each report is a run."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Failure, Unreadable
from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.crashes import crash_in
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.text import CUT
from kernelsweep.units import COUNT

_NUMBER = r"\d++(?:[.,'\u2019]\d++| \d{3}(?!\d))*+"
_MISSING = "<not (?:counted|supported)>"
_HEADER = re.compile(r"Performance counter stats for (.*?)(?: \((\d+) runs\))?:$")
_SECONDS = re.compile(rf"\s*+({_NUMBER})(?: \+- ({_NUMBER}))? seconds (time elapsed|user|sys)\b")
_COUNTER = re.compile(
    rf"\s*+(?:(?P<where>CPU\d+|[SN]\d[-\w]*+ +\d+)\s++)?(?P<value>{_NUMBER}|{_MISSING})"
    r"(?: (?P<unit>msec|ns|us|Joules|MiB|[KM]?B|Bytes)(?= ))? ++(?P<event>[A-Za-z][^\s#]*+)(?P<old> \(msec\))?"
    r"(?= *$| +[#(\[])"
)
_FIELDS = re.compile(
    rf"(?P<value>\d++(?:[.,]\d++)??|{_MISSING})(?P<by>[,;\t])(?P<unit>[A-Za-z]*+)(?P=by)"
    r"(?P<event>[A-Za-z][^\s,;/]*+(?:/[^/]*+/\w*)?)(?P=by)\d"
)
_INTERVALS = re.compile(r"#\s+time\s.*counts|\s++\d++\.\d{9}[,;]")
_TIMES = {"time elapsed": "elapsed", "user": "user", "sys": "sys"}
_HEADLINES = ("elapsed", "duration_time", "task-clock", "cpu-clock", "cycles")


def _counter(found: re.Match[str], number: int) -> Value:
    parts = found.groupdict()
    name = " ".join(
        filter(None, (parts["event"], parts.get("where") and parts["where"].split()[0]))
    )
    is_ms = parts.get("old") or ("-clock" in name and re.search(r"[.,]\d{6}$", parts["value"]))
    if unit := parts["unit"] or ("msec" if is_ms else ""):
        return quantity(name, parts["value"], unit, number, better=None)
    return quantity(name, re.sub(r"\D", "", parts["value"]), COUNT, number, better=None)


def _finished(run: Draft | None, needs_time: bool) -> Iterator[Draft]:
    if run:
        run.values.sort(
            key=lambda v: (*_HEADLINES, name := v.metric.name.split(":")[0]).index(name)
        )
        if not run.values or (needs_time and run.values[0].metric.name != "elapsed"):
            run.failure = run.failure or INCOMPLETE
        run.values[:1] = [value.declared(better="lower") for value in run.values[:1]]
        yield run


def read(lines: Lines) -> Iterator[Draft]:
    run, is_text, uncounted = None, False, dict[str, None]()
    failure: Failure | None = None  # perf reports on a program that has crashed, too
    for number, line in lines:
        if line.endswith(CUT) and not _SECONDS.match(line):
            continue
        if header := "Performance counter" in line and _HEADER.search(line):
            yield from _finished(run, is_text)
            run = Draft(axes={"command": header[1].strip("'")}, failure=failure)
            is_text, failure = True, None
        elif _INTERVALS.match(line):
            raise Unreadable(f"from line {number}, it counts in intervals (-I), which are not runs")
        elif run and (seconds := _SECONDS.match(line)):
            name = _TIMES[seconds[3]]
            run.values.append(quantity(name, seconds[1], "s", number, better=None))
            if seconds[2]:
                run.extras.append(quantity(f"{name} error", seconds[2], "s", number, better=None))
        elif found := _FIELDS.match(line) or (
            run
            and is_text
            and all(v.metric.name != "elapsed" for v in run.values)
            and _COUNTER.match(line)
        ):
            if found["value"].startswith("<"):
                uncounted[found["event"]] = None
                continue
            value = _counter(found, number)
            is_again = run and any(v.metric.name == value.metric.name for v in run.values)
            if not run or (
                found.re is _FIELDS
                and (is_text or (is_again and run.values[0].metric == value.metric))
            ):
                yield from _finished(run, is_text)
                run, is_text, failure = Draft(failure=failure), False, None
            elif is_again:  # an event that was asked for in two groups
                value = value.declared(
                    name=f"{value.metric.name} (line {number - run.values[0].line + 1})"
                )
            run.values.append(value)
        elif (crash := crash_in(number, line)) and crash.weight:
            failure = crash.failure
    yield from _finished(run, is_text)
    if uncounted:
        yield Draft(note=f"perf did not count {', '.join(uncounted)}")


_EVENTS = ("task-clock", "cycles", "instructions", "cpu_core/", "cache-", "branch", "duration_time")
_MARKERS = (
    "Performance counter stats",
    "counts unit events",
    ",100.00,",
    *(f"{by}{e}" for by in ",;" for e in _EVENTS),
)
READER = Format(read, markers=_MARKERS, compare="command", priority=-85, has_sure_markers=False)
