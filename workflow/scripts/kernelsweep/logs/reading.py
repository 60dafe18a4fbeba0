"""How a benchmark's samples are read. None of it is in the key, so changing it measures nothing."""

import math
import re
import signal
from dataclasses import dataclass, field, replace
from typing import Any

from kernelsweep.logs.builtin import read_builtin
from kernelsweep.logs.metric import Metric
from kernelsweep.logs.patterns import MetricRule, apply_rule, read_with
from kernelsweep.logs.profile import read_profile
from kernelsweep.logs.run import Run, Unreadable, Value
from kernelsweep.logs.text import output_end, plain

# What the harness measures of any command. CPU time hides waiting, so it gets no verdict.
PROCESS_METRICS = {
    "wall_s": Metric("wall", "s"),
    "cpu_s": Metric("cpu_time", "s", better=None),
    "peak_memory_bytes": Metric("peak_memory", "B", better=None),
}


def exit_failure(sample: dict[str, Any], timeout_s: float) -> str | None:
    status = sample["exit"]
    if sample["timed_out"]:
        cause = f"timed out after {timeout_s:g} s"
    elif status < 0 or status - 128 in signal.valid_signals():  # a shell adds 128
        number = -status if status < 0 else status - 128
        cause = f"killed by signal {number} ({signal.strsignal(number)})"
    elif status:
        cause = f"exit status {status}"
    else:
        return None
    end = output_end(sample["stderr"]) or output_end(sample["stdout"])
    if end.startswith("wrong answer: "):
        return end
    return f"{cause}: {end}" if end else cause


@dataclass(frozen=True)
class Reading:
    metrics: list[Metric] = field(default_factory=list)  # of a built-in suite; else a command's:
    rules: list[MetricRule] = field(default_factory=list)
    reader: str | None = None
    check: str | None = None  # a pattern, in which {axis} stands for the cell's value
    headline: str | None = None  # by default, the first metric
    profiler: str | None = None  # the reader of a profile, whose runs are kernel launches

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Reading":
        metrics = [Metric(**metric) for metric in fields["metrics"]]
        rules = [MetricRule(**rule) for rule in fields["rules"]]
        return cls(
            metrics,
            rules,
            fields["reader"],
            fields["check"],
            fields["headline"],
            fields["profiler"],
        )

    def _command(self, sample: dict[str, Any], axes: dict[str, Any]) -> Run:
        streams = (sample["stdout"], sample["stderr"])
        check = "its exit status"
        if self.check:
            pattern = self.check
            for axis, value in axes.items():
                pattern = pattern.replace(f"{{{axis}}}", re.escape(str(value)))
            if not any(re.search(pattern, plain(stream), re.MULTILINE) for stream in streams):
                raise Unreadable(f"wrong answer: nothing matches the check '{pattern}'")
            check = f"the pattern '{self.check}'"
        values = [apply_rule(rule, streams) for rule in self.rules]
        if self.reader:
            values = read_with(self.reader, streams[0]) or read_with(self.reader, streams[1])
            if not values:
                raise Unreadable(f"nothing matches the format {self.reader}")
        taken = {value.metric.name for value in values}
        values += [
            Value(m, sample[key]) for key, m in PROCESS_METRICS.items() if m.name not in taken
        ]
        return Run(values, check=check)

    def read(self, sample: dict[str, Any], axes: dict[str, Any]) -> Run:
        """Of a sample that exited normally. The headline comes first."""
        if self.profiler:
            return Run(
                [Value(PROCESS_METRICS["wall_s"], sample["wall_s"])],
                profile=read_profile(self.profiler, sample["stdout"]),
            )
        try:
            run = (
                read_builtin(sample["stdout"], self.metrics)
                if self.metrics
                else self._command(sample, axes)
            )
            for value in run.values:
                if not math.isfinite(value.number):
                    raise Unreadable(f"{value.metric.name} is {value.number}")
        except Unreadable as reason:
            end = output_end(sample["stdout"]) or output_end(sample["stderr"])
            raise Unreadable(
                f"{reason}; " + (f"the output ends: {end}" if end else "there was no output")
            ) from None
        if run.skipped:
            return run
        headline = self.headline or (self.metrics[0] if self.metrics else run.values[0].metric).name
        run.values.sort(key=lambda value: value.metric.name != headline)
        if not run.values or run.values[0].metric.name != headline:
            raise Unreadable(f"the output has no {headline}")
        if self.headline and not (first := run.values[0]).metric.better:
            run.values[0] = replace(first, metric=replace(first.metric, better="lower"))
        return run
