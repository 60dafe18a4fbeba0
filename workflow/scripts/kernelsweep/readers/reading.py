"""From one sample to its values."""

import functools
import math
import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.metric import Metric, MetricRule, Reading
from kernelsweep.model.recipe import Cell
from kernelsweep.model.run import Run, Value
from kernelsweep.model.sample import Finished
from kernelsweep.readers.builtin import read_timings
from kernelsweep.readers.crashes import crashes_in, gravest
from kernelsweep.readers.declared import by_benchmark, by_rule
from kernelsweep.readers.medians import median_run
from kernelsweep.readers.numbers import in_one_locale
from kernelsweep.readers.patterns import Found, Printed, find, read_with, unmatched
from kernelsweep.readers.profile import read_profile
from kernelsweep.readers.searching import first_match
from kernelsweep.readers.text import TOO_LONG, Text, output_end
from kernelsweep.units import direction

# What the harness measures of any command. CPU time hides waiting, so it gets no verdict.
PROCESS_METRICS = {
    "wall_s": Metric("wall", "s"),
    "cpu_s": Metric("cpu_time", "s", better=None),
    "peak_memory_bytes": Metric("peak_memory", "B", better=None),
}
# Its messages give the cause first, and then pages of advice. Its exit statuses are its own.
_OPEN_MPIS_BOX = re.compile(r"^-{74}\n(?!Primary job)((?:[^\n-].*\n){1,4})", re.MULTILINE)
_NO_INTERPRETER = re.compile(
    r"required file not found|bad interpreter|\\r\W: "
)  # as bash and env say


def last_words(process: Finished) -> str:
    if box := _OPEN_MPIS_BOX.search(process.stderr):
        return (
            f"{output_end(process.stderr[: box.start()])} {' '.join(box[1].split())[:300]}".strip()
        )
    return output_end(process.stderr) or output_end(process.stdout)


def exit_failure(process: Finished, timeout_s: float) -> Failure | None:
    status, is_mpiruns = process.exit, _OPEN_MPIS_BOX.search(process.stderr)
    if process.timed_out:
        how = f"timed out after {timeout_s:g} s"
    elif status < 0 or (
        status - 128 in signal.valid_signals() and not is_mpiruns
    ):  # a shell adds 128
        number = -status if status < 0 else status - 128
        how = f"killed by signal {number} ({signal.strsignal(number)})"
    elif status:
        how = f"exit status {status}"
    else:
        return None
    reason = ": ".join(filter(None, (how, last_words(process))))
    if _NO_INTERPRETER.search(process.stderr[-1000:]):
        reason += ". A script with Windows line ends fails so"
    return Failure(Cause.TIMEOUT if process.timed_out else Cause.CRASH, reason)


def _is_at_an_end(rule: MetricRule, found: Sequence[Found], gap: int) -> bool:
    """Whether nothing that was left out at this line could have changed the value."""
    if not found or rule.reader or any(one.axes or one.path for one in found):
        return False
    at_end = {"first": found[0].value.line < gap, "last": found[-1].value.line > gap}
    return at_end.get(rule.take or "last", False)


def _in_first_stream(rule: MetricRule, streams: Sequence[Text]) -> list[Found]:
    for text in streams:
        found = find(rule, text, [])
        if text.gap and not _is_at_an_end(rule, found, text.gap):
            raise Unreadable(f"{rule.name}: {TOO_LONG}")
        if found:
            return found
    raise Unreadable(unmatched(rule))


def _own_values(
    reading: Reading, streams: Sequence[Text], files: Mapping[str, str]
) -> dict[Printed, list[Value]]:
    def texts(file: str | None) -> Sequence[Text]:
        if file and file not in files:
            raise Unreadable(f"the run did not write {file}")
        return [Text(files[file])] if file else streams

    if not reading.reader:
        found = {rule.name: _in_first_stream(rule, texts(rule.file)) for rule in reading.rules}
        return by_benchmark(by_rule(reading.rules, found)) or {(): []}
    for text in texts(reading.file):
        if runs := read_with(reading.reader, text):
            return by_benchmark([{axes: median_run(repeats) for axes, repeats in runs.items()}])
    raise Unreadable(f"nothing matches the format {reading.reader}")


def _read_command(
    reading: Reading, process: Finished, cell: Cell, files: Mapping[str, str]
) -> list[Run]:
    streams, runs = (Text(process.stdout), Text(process.stderr)), []
    check = "its exit status"
    if pattern := reading.check:
        for axis, value in cell.items():
            pattern = pattern.replace(f"{{{axis}}}", re.escape(str(value)))
        if not any(first_match(pattern, stream) for stream in streams):
            detail = f"nothing matches the check '{pattern}'; {_ending(process)}"
            return [Run(failure=Failure.wrong_answer(detail))]
        check = f"the pattern '{reading.check}'"
    elif (crash := gravest([c for text in streams for c in crashes_in(text)])) and crash.weight:
        advice = "although its exit status is 0. If that is no failure, give a `check`"
        return [Run(failure=Failure(Cause.CRASH, f"{crash.failure.reason}, {advice}"))]
    read = functools.partial(_own_values, reading, streams, files)
    for axes, values in in_one_locale(read, reading.decimal, bool(reading.reader)).items():
        taken = {value.metric.name for value in values}
        values += [
            Value(metric, getattr(process, name))
            for name, metric in PROCESS_METRICS.items()
            if metric.name not in taken
        ]
        runs.append(Run(values, dict(axes), check=check))
    return runs


def _ending(process: Finished) -> str:
    end = output_end(process.stdout) or output_end(process.stderr)
    return f"the output ends: {end}" if end else "there was no output"


def _headline_first(run: Run, reading: Reading) -> Run:
    headline = (
        reading.headline or (reading.metrics or reading.rules or [run.values[0].metric])[0].name
    )
    values = sorted(run.values, key=lambda value: value.metric.name != headline)
    # Of a reader's several benchmarks, one that lacks the headline is judged by its own first value.
    if values and (values[0].metric.name == headline or reading.reader):
        better = values[0].metric.better
        if reading.headline and not better:
            better = direction(values[0].metric.name, values[0].metric.unit)
        values[0] = values[0].declared(better=better, watched=True)
    return replace(run, values=values)


def read_sample(
    reading: Reading, process: Finished, cell: Cell, files: Mapping[str, str]
) -> list[Run]:
    """A run for each benchmark that a process printed, with its headline first, or one that says why not."""
    try:
        if reading.profiler:
            wall = Value(PROCESS_METRICS["wall_s"], process.wall_s)
            return [Run([wall], profile=read_profile(reading.profiler, process.stdout))]
        if reading.metrics:
            runs = [read_timings(process.stdout, reading.metrics)]
        else:
            runs = _read_command(reading, process, cell, files)
        if runs[0].skipped or runs[0].failure:
            return runs
        values = [value for run in runs for value in run.values]
        for value in values:
            if not math.isfinite(value.number):
                raise Unreadable(f"{value.metric.name} is {value.number}")
        needed = reading.headline or (reading.metrics[0].name if reading.metrics else None)
        if needed and all(value.metric.name != needed for value in values):
            raise Unreadable(f"the output has no {needed}")
        return [_headline_first(run, reading) for run in runs]
    except Unreadable as reason:
        return [Run(failure=Failure(Cause.UNREADABLE, f"{reason}; {_ending(process)}"))]
