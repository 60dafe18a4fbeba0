"""Nsight Compute's CSV: wide, with a row of units and a row per launch, or long, with a row per value."""

import csv
from collections.abc import Iterator

from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.formats.ncu import add_metric, finished
from kernelsweep.readers.text import CUT


def read(lines: Lines) -> Iterator[Draft]:
    header: list[str] = []
    units: dict[str, str] = {}
    run = None
    for number, line in lines:
        if "," not in line or (line.endswith(CUT) and not line.endswith(f'"{CUT}')):
            continue
        (cells,) = csv.reader([line.removesuffix(CUT)])
        row = dict(zip(header, cells, strict=False))
        if "Kernel Name" in cells:
            header = cells
        elif row.get("ID") == "":
            units = row
        elif row.get("ID", "").isdecimal() and (len(cells) == len(header) or "Metric Value" in row):
            axes = {"kernel": row["Kernel Name"], "launch": row["ID"]}
            if not run or run.axes != axes:
                yield from finished(run)
                run = Draft(
                    axes=axes, hardware={"gpu": row.get("device__attribute_display_name", "")}
                )
            if "Metric Name" in row:
                printed = (row["Metric Name"], row["Metric Value"], row["Metric Unit"])
                add_metric(run, *printed, number, row.get("Section Name", ""))
            for name in header:
                if "__" in name and not name.startswith("device__"):
                    add_metric(run, name, row[name], units.get(name, ""), number)
    yield from finished(run)


READER = Format(
    read, markers=('"Process ID","Process Name"', "Process ID,Process Name"), priority=-90
)
