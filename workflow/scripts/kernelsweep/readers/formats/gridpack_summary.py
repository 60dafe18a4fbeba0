"""Summaries of gridpack runs, with a few lines for each backend."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.formats.counters import PROGRAM, counter, outside_program
from kernelsweep.readers.quantities import NUMBER, quantity

_PATH = re.compile(
    r"(?:([\w.+-]+?)(?:\.mad)?/+)?(?:cpp)?(\w+)/+output\.txt(?: \(#events: (\d+)\))?"
)
_TOTAL = re.compile(rf"\[GridPackCmd\.launch\]\s+\w+ TOTAL\s+({NUMBER})(?:$|s| s)")


def as_launch(run: Draft) -> Draft:
    """Put the total first, with the program and the time outside it as its phases."""
    by_name = {value.metric.name: value for value in run.values}
    if not (total := by_name.pop("total", None)):
        return replace(run, values=[], extras=[], failure=INCOMPLETE)
    if program := by_name.get(PROGRAM):
        by_name[PROGRAM] = program = replace(
            program, metric=replace(program.metric, phase_of="total")
        )
        by_name["outside"] = outside_program(total, program)
    return replace(run, values=[total, *by_name.values()])


def read(lines: Lines) -> Iterator[Draft]:
    run, listings = None, Counter[tuple[str, str]]()
    for number, line in lines:
        if path := "output.txt" in line and len(line) < 1000 and _PATH.search(line):
            yield from [as_launch(run)] if run else []
            run = Draft(axes={"process": path[1] or "", "backend": path[2]})
            listings[path[1], path[2]] += 1  # a script may print the same runs in two styles
            run.details = {"listing": str(listings[path[1], path[2]])}
            if path[3]:
                run.values.append(quantity("events", path[3], "", number, better=None))
        elif "SKIP backend" in line:
            yield from [as_launch(run)] if run and run.values else []
            run = None
        elif total := _TOTAL.search(line):
            run = run or Draft()
            run.values.append(quantity("total", total[1], "s", number))
        elif run:
            run.values += counter(number, line)
    yield from [as_launch(run)] if run else []


READER = Format(read, markers=("[GridPackCmd.launch]",), compare="backend", priority=-10)
