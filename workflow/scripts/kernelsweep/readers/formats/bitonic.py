"""Slurm outputs of the CUDA bitonic sorts."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Failure
from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.quantities import NUMBER, quantity

_AXES = {
    "variant": re.compile(r"\[Log\]:?\s+Code version:\s+(\w+)$"),
    "log2n": re.compile(r"\[Log\]:?\s+Array size:.*\(Q=(\d+)\)"),
    "block": re.compile(r"\[Log\]:?\s+Block size:\s+(\d+)$"),
    "repeats": re.compile(r"\[Log\]:?\s+Repeated sorts:\s+(\d+)$"),
}
_GPU = re.compile(r"\[Log\]:?\s+GPU:\s+([^\0]+)$")
_TIMING = re.compile(rf"\[Timing\]:?\s+(Total|Mem-xch|Sorting)\s*:\s*({NUMBER})\s*\[(\w+)\]")
_VALIDATION = re.compile(r"\[Validation\].*\[\s*(PASSED|FAILED)\s*\]")
_METRICS: dict[str, tuple[str, dict[str, object]]] = {
    "Sorting": ("sorting", {"phase_of": "total", "kernel": True}),
    "Total": ("total", {}),
    "Mem-xch": ("transfer", {"phase_of": "total"}),
}


def read(lines: Lines) -> Iterator[Draft]:
    run = None
    for number, line in lines:
        if "[" not in line:
            continue
        axes = {
            axis: match[1] for axis, pattern in _AXES.items() if (match := pattern.search(line))
        }
        timing = _TIMING.search(line)
        if run and "variant" in axes:
            yield run
            run = None
        if axes or timing:
            run = run or Draft(failure=INCOMPLETE)
            run.axes |= axes
        if run and timing:
            name, declared = _METRICS[timing[1]]
            run.values.insert(
                len(run.values) * (name != "sorting"),
                quantity(name, timing[2], timing[3], number, **declared),
            )
        elif run and (gpu := _GPU.search(line)):
            run.hardware = {"gpu": gpu[1]}
        elif run and (validation := _VALIDATION.search(line)):
            run.failure = (
                None
                if validation[1] == "PASSED"
                else Failure.wrong_answer(f"validation failed (line {number})")
            )
            run.check = "its own validation"
            yield run
            run = None
    yield from [run] if run else []


# The axes and the GPU say all there is, so two such jobs are two samples.
READER = Format(
    read, markers=("Code version: V", "[Timing]"), compare="variant", priority=-60, pools_files=True
)
