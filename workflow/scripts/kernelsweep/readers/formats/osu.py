"""The OSU micro-benchmarks. Each row of a table is a run."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kernelsweep.model.failure import Failure, Unreadable
from kernelsweep.model.run import Lines
from kernelsweep.readers.columns import name_and_unit
from kernelsweep.readers.crashes import crash_in
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.numbers import is_number
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.text import CUT

_TEST = re.compile(r"# OSU (.{1,100}?)(?: Test)?(?: v([\d.]+\S*))?$")
_TITLE = re.compile(r"Size\b|Iterations|Validation|Messages/s|MB/s|\w[\w. ]{0,40}?\([^)]{1,20}\)")
_SETTINGS = {
    "buffers": re.compile(r"# Send Buffer on (.{1,60})"),
    "datatype": re.compile(r"# Datatype: (\w+)"),
    "pairs": re.compile(r"# \[ pairs: (\d+) \]"),
    "window": re.compile(r"#.{0,30}window size: (\d+)|# Window creation: (\w+)"),
    "synchronization": re.compile(r"# Synchronization: (\S+)"),
}
_RATES = {"MB/s": ("bandwidth", "MB/s"), "Messages/s": ("messages", "1/s")}


class _Table:
    def __init__(self, test: str, count: int) -> None:
        self.axes, self.details = {"test": test}, {"table": str(count)}
        self.titles: list[str] = []
        self.runs: list[Draft] = []
        self.failure: Failure | None = None

    def add_row(self, number: int, cells: list[str]) -> None:
        run = Draft(axes=dict(self.axes), details=self.details)
        for title, cell in zip(self.titles, cells, strict=True):
            if title == "Size":
                run.axes["size"] = cell
            elif title == "Validation":
                run.failure = (
                    None if cell == "Pass" else Failure.wrong_answer(f"line {number} says {cell!r}")
                )
            else:
                name, unit = _RATES.get(title) or name_and_unit(title)
                judged = {} if not run.values else {"better": None}
                run.values.append(quantity(name.removeprefix("avg "), cell, unit, number, **judged))
        self.runs.append(run)

    def finished(self) -> list[Draft]:
        """The rows of a table that was aborted are those of a failed run."""
        runs = self.runs or [Draft(axes=self.axes, failure=INCOMPLETE)]
        return [replace(run, failure=self.failure or run.failure) for run in runs]


def read(lines: Lines) -> Iterator[Draft]:
    table, count = None, 0
    for number, line in lines:
        cells = line.split()
        if test := "# OSU" in line and _TEST.search(line):
            yield from table.finished() if table else ()
            table = _Table(test[1], count := count + 1)
        elif not (table and cells) or line.endswith(CUT):
            continue
        elif cells[0].startswith("#") or cells[0].endswith("(us)"):
            for axis, pattern in _SETTINGS.items():
                table.axes |= (
                    {axis: found[found.lastindex or 1]} if (found := pattern.match(line)) else {}
                )
            if (titles := _TITLE.findall(line[:1000])) and not _TITLE.sub("", line[:1000]).strip(
                "# \t"
            ):
                table.titles = titles
        elif all(is_number(cell) or cell in ("Pass", "Fail") for cell in cells):
            if len(cells) == len(table.titles):
                table.add_row(number, cells)
            elif not table.titles:
                raise Unreadable(f"the titles of the columns above line {number} are not known")
            elif len(cells) > 1:
                yield Draft(
                    note=f"line {number} is left out, as it does not fit the table's titles"
                )
        elif (crash := crash_in(number, line)) and crash.weight:
            table.failure = table.failure or crash.failure
    yield from table.finished() if table else ()


READER = Format(read, markers=("# OSU ",), priority=-82)
