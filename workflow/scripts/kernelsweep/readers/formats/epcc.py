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
_MEDIAN = re.compile(rf"(\S.{{0,80}}?) median_ovrhd += ({NUMBER}) microseconds")  # since version 4


def _runs(lines: Lines) -> Iterator[Draft]:
    """Each is yielded as it starts, and filled in afterwards."""
    axes, times, run = {}, {}, Draft()
    for number, line in lines:
        if threads := _THREADS.match(line):
            axes = {"threads": threads[1]}
        elif result := _RESULT.match(line):
            construct, kind = result[1].removesuffix(" mean"), result[2]
            values = [quantity(kind, result[3], "us", number)]
            values += (
                [quantity(f"{kind} spread", result[4], "us", number, better=None)]
                if result[4]
                else []
            )
            if kind == "time":
                times = {construct: values}
            else:
                yield (run := Draft(values + times.pop(construct, []), {"test": construct} | axes))
        elif (median := _MEDIAN.match(line)) and median[1] == run.axes.get("test"):
            run.values.append(quantity("median overhead", median[2], "us", number))


def read(lines: Lines) -> Iterator[Draft]:
    return iter(list(_runs(lines)))


READER = Format(read, markers=("microseconds +/-",), priority=-80)
