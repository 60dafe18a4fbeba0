"""MadGraph's check.exe, whole or filtered."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Failure
from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.formats.mg_axes import Options, process_axes
from kernelsweep.readers.quantities import NUMBER, quantity

_IS = rf"\s*[=:]\s*\(?\s*({NUMBER})"
_TIME, _RATE = rf"{_IS}\s*\)?\s+sec\b", rf"{_IS}\s*\)?\s+sec\^-1"
_PHASE, _FACT = {"phase_of": "total"}, {"better": None}
# Metric, pattern, unit, and what else is known of it.
_VALUES = [
    (name, re.compile(pattern), unit, declared)
    for name, pattern, unit, declared in (
        ("throughput", rf"EvtsPerSec\[MECalcOnly\]\s*\(3a\){_RATE}", "1/s", {}),
        ("throughput_with_transfers", rf"(?:EvtsPerSec\[MatrixElems\]\s*\(3\)|MatrixElementsPerSec){_RATE}", "1/s", {}),
        ("throughput_with_phase_space", rf"EvtsPerSec\[Rmb\+ME\]\s*\(23\){_RATE}", "1/s", {}),
        ("throughput_with_random_numbers", rf"EvtsPerSec\[Rnd\+Rmb\+ME\]\s*\(123\){_RATE}", "1/s", {}),
        ("total", rf"\bTOTAL{_TIME}", "s", {}),
        ("random_numbers", rf"TotalTime\[RndNumGen\]\s*\(1\){_TIME}", "s", _PHASE),
        ("phase_space", rf"TotalTime\[Rambo\]\s*\(2\){_TIME}", "s", _PHASE),
        ("me", rf"(?:TotalTime\[MatrixElems\]\s*\(3\)|TotalTimeInWaveFuncs){_TIME}", "s", _PHASE | {"kernel": True}),
        ("events_computed", r"(?:TotalEventsComputed|NumMatrixElements)\s*=\s*(\d+)$", "", _FACT),
        ("mean_me", rf"MeanMatrixElemValue{_IS} .*GeV", "", _FACT),
        ("cycles", r"^\s*+(\d++(?:[,.' ]\d++)*+)\s+cycles\b", "", _FACT),
        ("instructions", r"^\s*+(\d++(?:[,.' ]\d++)*+)\s+instructions\b", "", _FACT),
    )
]  # fmt: skip
_PROCESS = re.compile(r"Process\s*= SIGMA_(\w+?)_(CPP|CUDA|HIP|ALPAKA) ")
_LAUNCH = re.compile(r"\*\*\* EXECUTE G?CHECK(.*)\*\*\*")  # within a log of madevent
_DETAILS = {
    "compiler": re.compile(r"Process\s*= \w+ \[([^\]]*)\]"),
    "workflow": re.compile(r"Workflow summary\s*= (\S+)$"),
}
_AXES = {
    "backend": re.compile(
        r"(?:Internal loops fptype_sv.*\('|Workflow summary\s*= CPP:[^/]*/)(\w+)(?:':|\+)"
    ),
    "precision": re.compile(r"FP precision\s*= (\w+) "),
    "inline": re.compile(r"\[inlineHel=(\d)\]"),
    "hardcoded": re.compile(r"\[hardcode\w+=(\d)\]"),
    "blocks": re.compile(r"NumBlocksPerGrid\s*= (\d+)$"),
    "block": re.compile(r"NumThreadsPerBlock\s*= (\d+)$"),
    "iterations": re.compile(r"NumIterations\s*= (\d+)$"),
    "omp_threads": re.compile(r"OMP threads .*= (\d+) /"),
}
ONE_THREAD = {"omp_threads": "1"}  # a run on a GPU, or without OpenMP, prints no such line
_ABNORMAL = re.compile(r"FP precision.*\((?:nan|NaN/abnormal)=([1-9]\d*)")
_WORTH_A_LOOK = re.compile(
    r"PerSec|TOTAL|Total|Num|MeanM|cycles|instructions|Process|precision|Internal|OMP|Workflow"
)


def grid_axes(arguments: str) -> dict[str, str]:
    grid = re.search(r"-p (\d+) (\d+) (\d+)", arguments)
    return dict(zip(("blocks", "block", "iterations"), grid.groups(), strict=True)) if grid else {}


class Block:
    """The lines of one execution."""

    def __init__(self, axes: dict[str, str] | None = None) -> None:
        self.axes = axes or {}
        self.has_started = bool(axes)
        self.found: dict[str, Value] = {}
        self._failure: Failure | None = None
        self._has_header = False
        self._details: dict[str, str] = {}

    def read(self, number: int, line: str) -> bool:
        """False if the line belongs to the next execution."""
        if not _WORTH_A_LOOK.search(line):
            return True
        values = [
            (name, match, unit, declared)
            for name, p, unit, declared in _VALUES
            if (match := p.search(line))
        ]
        process = _PROCESS.search(line)
        if (process and self.found) or any(
            name.startswith("throughput") and name in self.found for name, *_ in values
        ):
            return False
        if process:
            model = self.axes.get("model", "sm")  # a folder has the shorter name for another one
            self.axes |= process_axes(process[1], None if model == "sm" else model)
            self.axes["backend"] = process[2].lower()
            self.has_started = self._has_header = True
        if abnormal := _ABNORMAL.search(line):
            self._failure = Failure.wrong_answer(
                f"{abnormal[1]} matrix elements are NaN or abnormal"
            )
        self.axes |= {
            axis: match[1].lower()
            for axis, pattern in _AXES.items()
            if (match := pattern.search(line))
        }
        self._details |= {
            name: match[1] for name, p in _DETAILS.items() if (match := p.match(line))
        }
        for name, match, unit, declared in values:
            printed = (
                re.sub(r"\D", "", match[1]) if name in ("cycles", "instructions") else match[1]
            )
            self.found.setdefault(name, quantity(name, printed, unit, number, **declared))
        return True

    def finished(self) -> Iterator[Draft]:
        found = self.found
        # Old versions do not time the kernel alone. In a newer one, the line was cut off.
        is_old = not self._has_header or "total" in found or "mean_me" in found
        if "throughput" not in found and "throughput_with_transfers" in found and is_old:
            found["throughput"] = found.pop("throughput_with_transfers").declared(name="throughput")
        if "throughput" in found:
            order = [name for name, *_ in _VALUES]
            values = sorted(
                found.values(),
                key=lambda v: order.index(v.metric.name) if v.metric.name in order else len(order),
            )
            yield Draft(values, self.axes, self._failure, details=self._details)
        elif self.has_started:
            yield Draft(axes=self.axes, failure=INCOMPLETE)


def read(lines: Lines) -> Iterator[Draft]:
    block = Block()
    for number, line in lines:
        if launch := _LAUNCH.match(line):
            yield from block.finished()
            block = Block(grid_axes(launch[1]) | Options().axes(launch[1]))
        elif not block.read(number, line):
            yield from block.finished()
            block = Block()
            block.read(number, line)
    yield from block.finished()


READER = Format(
    read,
    markers=("EvtsPerSec[", "MatrixElementsPerSec"),
    compare="backend",
    priority=-50,
    unless_told=ONE_THREAD,
    answer="mean_me",
)
