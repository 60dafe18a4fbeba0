"""MadGraph's check.exe, whole or filtered, and the throughput logs that hold many of its runs."""

import re
from collections.abc import Iterator

from kernelsweep.logs.quantities import quantity
from kernelsweep.logs.run import Lines, Run, Value

_NUMBER = r"\s*[=:]\s*\(?\s*(\S+)"
_TIME, _RATE = rf"{_NUMBER}\s*\)?\s+sec\b", rf"{_NUMBER}\s*\)?\s+sec\^-1"
# Metric, pattern, unit, and what else is known of it. The first that a run has is its headline.
_VALUES = [
    (name, re.compile(pattern), unit, declared)
    for name, pattern, unit, declared in (
        ("throughput", rf"EvtsPerSec\[MECalcOnly\]\s*\(3a\){_RATE}", "1/s", {}),
        ("throughput_with_transfers", rf"(?:EvtsPerSec\[MatrixElems\]\s*\(3\)|MatrixElementsPerSec){_RATE}", "1/s", {}),
        ("throughput_with_phase_space", rf"EvtsPerSec\[Rmb\+ME\]\s*\(23\){_RATE}", "1/s", {}),
        ("throughput_with_random_numbers", rf"EvtsPerSec\[Rnd\+Rmb\+ME\]\s*\(123\){_RATE}", "1/s", {}),
        ("total", rf"TOTAL{_TIME}", "s", {}),
        ("random_numbers", rf"TotalTime\[RndNumGen\]\s*\(1\){_TIME}", "s", {"phase_of": "total"}),
        ("phase_space", rf"TotalTime\[Rambo\]\s*\(2\){_TIME}", "s", {"phase_of": "total"}),
        ("me", rf"(?:TotalTime\[MatrixElems\]\s*\(3\)|TotalTimeInWaveFuncs){_TIME}", "s", {"phase_of": "total"}),
        ("events", r"(?:TotalEventsComputed|NumMatrixElements)\s*=\s*(\d+)$", "", {"better": None}),
        ("mean_me", rf"MeanMatrixElemValue{_NUMBER}.* GeV", "", {"better": None}),
    )
]  # fmt: skip
_PROCESS = re.compile(r"Process\s*= SIGMA_(\w+?)_(CPP|CUDA|HIP|ALPAKA)\b(.*)")
_AXES = {
    "backend": re.compile(r"Internal loops fptype_sv.*\('(\w+)':"),
    "precision": re.compile(r"FP precision\s*= (\w+) "),
    "blocks": re.compile(r"NumBlocksPerGrid\s*= (\d+)$"),
    "block": re.compile(r"NumThreadsPerBlock\s*= (\d+)$"),
    "iterations": re.compile(r"NumIterations\s*= (\d+)$"),
}
_ABNORMAL = re.compile(r"FP precision.*\((?:nan|NaN/abnormal)=([1-9]\d*)")


def _finished(axes: dict[str, str], found: dict[str, Value], failure: str | None) -> Iterator[Run]:
    if "throughput" not in found and (whole := found.get("throughput_with_transfers")):
        # Older versions do not time the kernel alone.
        found["throughput"] = whole.renamed("throughput")
    if "throughput" in found:
        yield Run([found[name] for name, *_ in _VALUES if name in found], axes, failure)


def read(lines: Lines) -> Iterator[Run]:
    axes: dict[str, str] = {}
    found: dict[str, Value] = {}
    failure = None
    for number, text in lines:
        line = text.strip()
        if process := _PROCESS.match(line):
            yield from _finished(axes, found, failure)
            axes, found, failure = (
                {"process": process[1].lower(), "backend": process[2].lower()},
                {},
                None,
            )
        if abnormal := _ABNORMAL.match(line):
            failure = f"{abnormal[1]} matrix elements are NaN or abnormal"
        axes |= {
            axis: match[1].lower()
            for axis, pattern in _AXES.items()
            if (match := pattern.match(line))
        }
        for name, pattern, unit, declared in _VALUES:
            if match := pattern.match(line):
                found[name] = quantity(name, match[1], unit, number, **declared)
    yield from _finished(axes, found, failure)
