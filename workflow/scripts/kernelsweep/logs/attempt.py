"""Derive each cell's values and status from a group's raw samples."""

import math
import signal
from dataclasses import dataclass, field
from typing import Any

from kernelsweep.logs.builtin import read_builtin
from kernelsweep.logs.metric import Metric
from kernelsweep.logs.sample import SampleValues, Unreadable

_SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class Reading:
    """How a benchmark's output is read. It is outside the key, so changing it measures nothing."""

    metrics: list[Metric]  # the first is the headline

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Reading":
        return cls([Metric(**metric) for metric in fields["metrics"]])


@dataclass
class CellValues:
    axes: dict[str, Any]
    failure: str | None = None
    check: str = ""
    values: dict[str, list[float]] = field(default_factory=dict)  # by metric, one per round
    resolutions: dict[str, float] = field(default_factory=dict)
    regions: list[list[dict[str, Any]]] = field(default_factory=list)  # per round
    builds: dict[str, dict[str, Any]] = field(default_factory=dict)  # facts by role

    @property
    def rounds(self) -> int:
        return len(next(iter(self.values.values()), ()))


def output_end(text: str) -> str:
    """The last lines, safe to print."""
    lines = text[-4 * _SHOWN_CHARACTERS :].rstrip().splitlines()
    if any(line.startswith("Traceback (most recent") for line in text.splitlines()):
        lines = [line for line in lines if not line.startswith((" ", "Traceback"))][-3:]
    end = " | ".join(line.strip() for line in lines[-5:] if line.strip())[-_SHOWN_CHARACTERS:]
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in end)


def exit_failure(sample: dict[str, Any], timeout_s: float) -> str | None:
    if sample["timed_out"]:
        cause = f"timed out after {timeout_s:g} s"
    elif sample["exit"] < 0:
        cause = f"killed by signal {-sample['exit']} ({signal.strsignal(-sample['exit'])})"
    elif sample["exit"]:
        cause = f"exit status {sample['exit']}"
    else:
        return None
    end = output_end(sample["stderr"]) or output_end(sample["stdout"])
    if end.startswith("wrong answer: "):
        return end
    return f"{cause}: {end}" if end else cause


class GroupReading:
    def __init__(self, header: dict[str, Any], reading: Reading) -> None:
        self.reading = reading
        self._timeout_s = header["timeout_s"]
        self.cells = [
            CellValues(cell["axes"], cell["failure"], builds=cell["build_facts"])
            for cell in header["cells"]
        ]

    def _read(self, sample: dict[str, Any]) -> SampleValues:
        if failure := exit_failure(sample, self._timeout_s):
            raise Unreadable(failure)
        read = read_builtin(sample["stdout"], self.reading.metrics[0].name)
        for metric in self.reading.metrics:
            if not math.isfinite(read.values.get(metric.name, math.nan)):
                raise Unreadable(f"{metric.name} is {read.values.get(metric.name, 'missing')}")
        return read

    def add(self, sample: dict[str, Any]) -> bool:
        """Returns whether the sample's cell still stands."""
        cell = self.cells[sample["cell"]]
        if cell.failure:
            return False
        try:
            read = self._read(sample)
        except Unreadable as reason:
            # A wrong answer has no time, not even from the rounds before.
            cell.failure, cell.values, cell.regions = str(reason), {}, []
            return False
        cell.check = read.check
        if read.regions:
            cell.regions.append(read.regions)
        for metric in self.reading.metrics:
            cell.values.setdefault(metric.name, []).append(read.values[metric.name])
        for name, resolution in read.resolutions.items():
            cell.resolutions[name] = min(resolution, cell.resolutions.get(name, math.inf))
        return True
