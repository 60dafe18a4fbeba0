"""From one sample to its values."""

import math
import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Cell
from kernelsweep.model.run import Run, Value
from kernelsweep.model.sample import Finished
from kernelsweep.readers.builtin import read_timings
from kernelsweep.readers.medians import median_run
from kernelsweep.readers.patterns import Printed, apply_rule, read_with
from kernelsweep.readers.profile import read_profile
from kernelsweep.readers.text import output_end, plain
from kernelsweep.units import direction

# What the harness measures of any command. CPU time hides waiting, so it gets no verdict.
PROCESS_METRICS = {
    "wall_s": Metric("wall", "s"),
    "cpu_s": Metric("cpu_time", "s", better=None),
    "peak_memory_bytes": Metric("peak_memory", "B", better=None),
}


def last_words(process: Finished) -> str:
    return output_end(process.stderr) or output_end(process.stdout)


def exit_failure(process: Finished, timeout_s: float) -> Failure | None:
    status = process.exit
    if process.timed_out:
        how = f"timed out after {timeout_s:g} s"
    elif status < 0 or status - 128 in signal.valid_signals():  # a shell adds 128
        number = -status if status < 0 else status - 128
        how = f"killed by signal {number} ({signal.strsignal(number)})"
    elif status:
        how = f"exit status {status}"
    else:
        return None
    reason = ": ".join(filter(None, (how, last_words(process))))
    return Failure(Cause.TIMEOUT if process.timed_out else Cause.CRASH, reason)


def _of_a_rule(
    own: dict[Printed, Value], by_rule: dict[str, dict[Printed, Value]]
) -> dict[Printed, list[Value]]:
    """The names within a phase of the whole run are no benchmarks: each is a phase."""
    metric = next(iter(own.values())).metric
    if not (metric.phase_of and len(own) > 1 and () in by_rule.get(metric.phase_of, [()])):
        return {axes: [value] for axes, value in own.items()}
    named = ((" ".join((metric.name, *dict(axes).values())), value) for axes, value in own.items())
    return {(): [value.declared(name=name) for name, value in named]}


def _own_values(
    reading: Reading, streams: Sequence[str], files: Mapping[str, str]
) -> list[dict[Printed, list[Value]]]:
    """For each rule, or for the one reader: its values for each benchmark in the output."""

    def texts(file: str | None) -> Sequence[str]:
        if file and file not in files:
            raise Unreadable(f"the run did not write {file}")
        return [files[file]] if file else streams

    if not reading.reader:
        found = {rule.name: apply_rule(rule, texts(rule.file)) for rule in reading.rules}
        return [_of_a_rule(own, found) for own in found.values()]
    for text in texts(reading.file):
        if runs := read_with(reading.reader, text):
            return [{axes: median_run(repeats) for axes, repeats in runs.items()}]
    raise Unreadable(f"nothing matches the format {reading.reader}")


def _read_command(
    reading: Reading, process: Finished, cell: Cell, files: Mapping[str, str]
) -> list[Run]:
    streams = (process.stdout, process.stderr)
    check = "its exit status"
    if pattern := reading.check:
        for axis, value in cell.items():
            pattern = pattern.replace(f"{{{axis}}}", re.escape(str(value)))
        if not any(re.search(pattern, plain(stream), re.MULTILINE) for stream in streams):
            detail = f"nothing matches the check '{pattern}'; {_ending(process)}"
            return [Run(failure=Failure.wrong_answer(detail))]
        check = f"the pattern '{reading.check}'"
    found, runs = _own_values(reading, streams, files), []
    for own in (own for own in found if len(own) > 1 and () in own):
        own[(("name", "(no name)"),)] = own.pop(())
    for axes in dict.fromkeys(axes for own in found for axes in own if axes) or [()]:
        values = [
            value if () in own else value.declared(per_name=True)
            for own in found
            for value in own.get(axes) or own.get((), [])
        ]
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
