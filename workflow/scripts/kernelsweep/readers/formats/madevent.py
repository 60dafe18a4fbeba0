"""madevent's [COUNTERS] logs. The runs of check.exe between them are not read."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Failure
from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.formats.counters import PROGRAM, counter
from kernelsweep.readers.formats.mg_tput import axes_of_path, hardware_in
from kernelsweep.readers.quantities import NUMBER, quantity

_START = re.compile(r"\*\*\* (?:\(\d+-?(\w*)\) )?EXECUTE ([CG]?)MADEVENT_?(\w*)( x\d+)? \(")
_CROSS_SECTION = re.compile(
    rf"\[XSECTION\] Cross section = ({NUMBER})(?: \[({NUMBER})\]|$| [^[\0])"
)
_MISMATCH = re.compile(r"ERROR! (xsec from .* differ.*|events\.lhe.* differ.*)")


def _finished(run: Draft | None) -> Iterator[Draft]:
    if run:
        run.values.sort(key=lambda value: value.metric.name != PROGRAM)
        if not run.values or run.values[0].metric.name != PROGRAM:
            run.values, run.failure = [], INCOMPLETE
        yield run


def read(lines: Lines) -> Iterator[Draft]:
    run, shared, machine = None, {}, {}
    for number, line in lines:
        if found := hardware_in(line):
            machine = found
        elif line.startswith("Working directory"):
            shared = axes_of_path(line)
        elif start := "EXECUTE" in line and _START.search(line):
            yield from _finished(run)
            backend = (
                start[1] or {"C": "cpp", "G": "cuda"}.get(start[2]) or start[3].lower() or "fortran"
            )
            run = Draft(
                axes=shared | {"backend": backend, "size": (start[4] or "x1").strip()},
                hardware=machine,
            )
        elif mismatch := _MISMATCH.match(line):
            # Which of the two runs is wrong, or whether the tolerance is, the log cannot say.
            if run:
                run.doubt = (
                    f"{run.axes.get('backend', 'a run')} disagrees with Fortran (line {number})"
                )
            yield from _finished(run)
            yield Draft(
                axes=(run.axes if run else {}) | {"size": "comparison"},
                failure=Failure.wrong_answer(mismatch[1]),
                hardware=machine,
            )
            run = None
        else:
            values = counter(number, line)
            if section := _CROSS_SECTION.search(line):
                values = [
                    quantity("cross_section", section[2] or section[1], "pb", number, better=None)
                ]
            if values and (
                not run or any(value.metric == values[0].metric for value in run.values)
            ):
                yield from _finished(run)
                run = Draft(axes=dict(shared), hardware=machine)
            if run:
                run.values += values
    yield from _finished(run)


READER = Format(read, markers=("[COUNTERS]", "EXECUTE MADEVENT"), compare="backend", priority=-30)
