"""From one sample to its values."""

import math
import re
import signal
from dataclasses import replace

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Cell
from kernelsweep.model.run import Run, Value
from kernelsweep.model.sample import Finished
from kernelsweep.readers.builtin import read_timings
from kernelsweep.readers.patterns import apply_rule, read_with
from kernelsweep.readers.profile import read_profile
from kernelsweep.readers.text import output_end, plain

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


def _read_command(reading: Reading, process: Finished, cell: Cell) -> Run:
    streams = (process.stdout, process.stderr)
    check = "its exit status"
    if pattern := reading.check:
        for axis, value in cell.items():
            pattern = pattern.replace(f"{{{axis}}}", re.escape(str(value)))
        if not any(re.search(pattern, plain(stream), re.MULTILINE) for stream in streams):
            detail = f"nothing matches the check '{pattern}'; {_ending(process)}"
            return Run(failure=Failure.wrong_answer(detail))
        check = f"the pattern '{reading.check}'"
    values = [apply_rule(rule, streams) for rule in reading.rules]
    if reading.reader:
        values = read_with(reading.reader, streams[0]) or read_with(reading.reader, streams[1])
        if not values:
            raise Unreadable(f"nothing matches the format {reading.reader}")
    taken = {value.metric.name for value in values}
    values += [
        Value(metric, getattr(process, name))
        for name, metric in PROCESS_METRICS.items()
        if metric.name not in taken
    ]
    return Run(values, check=check)


def _ending(process: Finished) -> str:
    end = output_end(process.stdout) or output_end(process.stderr)
    return f"the output ends: {end}" if end else "there was no output"


def _headline_first(run: Run, reading: Reading) -> Run:
    headline = reading.headline or (reading.metrics or [run.values[0].metric])[0].name
    values = sorted(run.values, key=lambda value: value.metric.name != headline)
    if not values or values[0].metric.name != headline:
        raise Unreadable(f"the output has no {headline}")
    if reading.headline and not values[0].metric.better:
        values[0] = replace(values[0], metric=replace(values[0].metric, better="lower"))
    return replace(run, values=values)


def read_sample(reading: Reading, process: Finished, cell: Cell) -> Run:
    """The values of a process that exited normally, with the headline first, or why there are none."""
    try:
        if reading.profiler:
            wall = Value(PROCESS_METRICS["wall_s"], process.wall_s)
            return Run([wall], profile=read_profile(reading.profiler, process.stdout))
        if reading.metrics:
            run = read_timings(process.stdout, reading.metrics)
        else:
            run = _read_command(reading, process, cell)
        for value in run.values:
            if not math.isfinite(value.number):
                raise Unreadable(f"{value.metric.name} is {value.number}")
        return run if run.skipped or run.failure else _headline_first(run, reading)
    except Unreadable as reason:
        return Run(failure=Failure(Cause.UNREADABLE, f"{reason}; {_ending(process)}"))
