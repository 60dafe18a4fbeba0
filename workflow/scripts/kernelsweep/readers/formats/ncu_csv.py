"""Nsight Compute's CSV: wide, with a row of units and a row per launch, or long, with a row per value."""

import csv
import re
from collections.abc import Iterator

from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.formats.ncu import add_metric, finished
from kernelsweep.readers.sheet import in_any_style, split_header
from kernelsweep.readers.text import CUT


def _rows(lines: Lines) -> Iterator[tuple[int, dict[str, str]]]:
    """Line by line, as the profiler's messages and the program's own lie between them."""
    delimiter, header = ",", list[str]()
    for number, line in lines:
        if line.endswith(CUT) and not line.endswith(f'"{CUT}'):
            continue
        if "kernel name" in line.lower() and len((found := split_header(line))[1]) > 3:
            delimiter = found[0]
            header = [t if "__" in t and not t.isupper() else t.lower() for t in found[1]]
        elif header and delimiter in line:
            (cells,) = csv.reader(
                [line.removesuffix(CUT)], delimiter=delimiter, skipinitialspace=True
            )
            row = dict(zip(header, map(str.strip, cells), strict=False))
            if len(cells) == len(header) or "metric value" in row:
                yield number, row


def read(lines: Lines) -> Iterator[Draft]:
    run, units = None, dict[str, str]()
    for number, row in _rows(lines):
        if row.get("id") == "":
            units = row
        elif launch := re.fullmatch(r"(\d+)(\.0)?", row.get("id", "")):
            axes = {"kernel": row["kernel name"], "launch": launch[1]}
            if not run or run.axes != axes:
                yield from finished(run)
                run = Draft(
                    axes=axes, hardware={"gpu": row.get("device__attribute_display_name", "")}
                )
            if "metric name" in row:
                printed = (row["metric name"], row["metric value"], row["metric unit"])
                add_metric(run, *printed, number, row.get("section name", ""))
            for name, cell in row.items():
                if "__" in name and not name.startswith("device__"):
                    add_metric(run, name, cell, units.get(name, ""), number)
    yield from finished(run)


_MARKERS = [
    f"{title}{end}"
    for title in in_any_style("Process Name")
    for end in ('"', ",", ";", "\t", " ,", ' "')
]
READER = Format(read, _MARKERS, priority=-90, has_sure_markers=False)
