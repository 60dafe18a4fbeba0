"""madevent's [COUNTERS] logs. The runs of check.exe between them are left to mg-check."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.formats.counters import PROGRAM, counter
from kernelsweep.readers.formats.mg_axes import Options, axes_of_path, hardware_in
from kernelsweep.readers.quantities import NUMBER, quantity

_START = re.compile(r"\*\*\* (\(\d+-?(\w*)\) )?EXECUTE ([CG]?)MADEVENT_?(\w*)( x\d+)? \(")
_CROSS_SECTION = re.compile(
    rf"\[XSECTION\] Cross section = ({NUMBER})(?: \[({NUMBER})\]|$| [^[\0])"
)
_MISMATCH = re.compile(r"ERROR! ((?:xsec from |events\.lhe).{0,200} differ.*)")
_NO_RESULT = re.compile(r" *\[XSECTION\] ERROR! (.{1,200}?):?$")
_WORKFLOW = re.compile(r"Workflow summary += \w+:(DBL|FLT|MIX)")
_PRECISIONS = {"DBL": "double", "FLT": "float", "MIX": "mixed"}
_OF_A_BUILD = ("precision", "inline", "hardcoded")


def _own_axes(start: re.Match[str], line: str) -> dict[str, str]:
    backend = start[2] or {"C": "cpp", "G": "cuda"}.get(start[3]) or start[4].lower() or "fortran"
    # The first of the numbered steps only prepares the others, and does other work.
    prepares = start[1] and "results.dat" in line
    return {"backend": backend, "size": "preparation" if prepares else (start[5] or "x1").strip()}


def _runs(lines: Lines) -> Iterator[Draft]:
    """Each is yielded as it starts, and filled in afterwards."""
    run, shared, machine, options = None, {}, dict[str, str](), Options()
    for number, line in lines:
        options.read(line)
        machine = hardware_in(line) or machine
        if line.startswith("Working directory"):
            shared = axes_of_path(line)
        elif start := "EXECUTE" in line and _START.search(line):
            axes = shared | _own_axes(start, line) | options.axes()
            yield (run := Draft(axes=axes, hardware=machine))
        elif run and line.startswith("Executing"):
            run.axes |= {a: v for a, v in axes_of_path(line).items() if a in _OF_A_BUILD}
        elif run and (workflow := _WORKFLOW.match(line)):  # the only sign of it in early logs
            run.axes.setdefault("precision", _PRECISIONS[workflow[1]])
        elif run and (error := _NO_RESULT.match(line)):
            run.failure = Failure(Cause.CRASH, f"madevent says: {error[1]} (line {number})")
        elif mismatch := _MISMATCH.match(line):
            # Which of the two runs is wrong, or whether the tolerance is, the log cannot say.
            if run:
                run.doubt = (
                    f"{run.axes.get('backend', 'a run')} disagrees with Fortran (line {number})"
                )
            axes = (run.axes if run else {}) | {"size": "comparison"}
            yield Draft(axes=axes, failure=Failure.wrong_answer(mismatch[1]), hardware=machine)
            run = None
        else:
            values = counter(number, line)
            if section := "XSECTION" in line and _CROSS_SECTION.search(line):
                printed = section[2] or section[1]
                values = [quantity("cross_section", printed, "pb", number, better=None)]
            if values and (not run or any(v.metric == values[0].metric for v in run.values)):
                yield (run := Draft(axes=dict(shared), hardware=machine))
            if run:
                run.values += values


def read(lines: Lines) -> Iterator[Draft]:
    runs, build = list(_runs(lines)), dict[str, str]()
    for run in reversed(runs):  # Fortran is the baseline of the builds that follow it
        build = {a: run.axes[a] for a in _OF_A_BUILD if a in run.axes} or build
        run.axes |= build
        run.values.sort(key=lambda value: value.metric.name != PROGRAM)
        if {"Fortran MEs", "CudaCpp MEs"} <= {v.metric.name for v in run.values if v.number}:
            run.doubt = (
                run.doubt or "a run computed its matrix elements twice, in Fortran and in cudacpp"
            )
        if not (run.failure or (run.values and run.values[0].metric.name == PROGRAM)):
            run.values, run.failure = [], INCOMPLETE
    yield from runs


READER = Format(read, markers=("[COUNTERS]", "EXECUTE MADEVENT"), compare="backend", priority=-30)
