"""The EPCC OpenMP microbenchmarks. An overhead can be negative, and its +/- is 1.96 deviations."""

import re
from collections.abc import Iterator

from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.quantities import NUMBER, quantity

_THREADS = re.compile(r"\s*(\d+) thread\(s\)")
_RESULT = re.compile(
    rf"(\S.{{0,80}}?) (time|overhead)\s+= ({NUMBER}) microseconds \+/- (?:({NUMBER})$)?"
)


def read(lines: Lines) -> Iterator[Draft]:
    axes, times = {}, {}
    for number, line in lines:
        if threads := _THREADS.match(line):
            axes = {"threads": threads[1]}
        elif result := _RESULT.match(line):
            construct, kind = result[1], result[2]
            values = [quantity(kind, result[3], "us", number)]
            values += (
                [quantity(f"{kind} spread", result[4], "us", number, better=None)]
                if result[4]
                else []
            )
            if kind == "time":
                times = {construct: values}
            else:
                yield Draft(values + times.pop(construct, []), {"test": construct} | axes)


READER = Format(read, markers=("microseconds +/-",), priority=-80)
