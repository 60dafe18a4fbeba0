"""MAQAO's table of OpenMP regions. Each configuration of ranks x threads is a run."""

import math
import re
from collections.abc import Iterator
from typing import Any

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.metric import Metric
from kernelsweep.model.run import Lines, Value
from kernelsweep.model.sample import Region
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.text import CUT

MARKERS = ("parallelism overhead (%)",)

_KEYS = {
    "start addr": "address", "function name": "region", "source location": "location", "level": "level",
    "ancestor thread num": "ancestor_thread", "invoker": "invoker", "parallel or teams": "construct",
}  # fmt: skip
_GROUPS = {
    "requested parallelism": ("parallelism", ""),
    "walltime sum (s)": ("wall_s", "s"),
    "nb instances": ("instances", ""),
    "any sync average per thread time (s)": ("sync_s", "s"),
    "any wait average per thread time (s)": ("wait_s", "s"),
    "parallelism overhead (%)": ("overhead_percent", "%"),
    "local speedup if perfectly balanced": ("local_speedup", ""),
    "global speedup if perfectly balanced": ("global_speedup", ""),
}


def _axes(configuration: str) -> dict[str, str]:
    counts = re.fullmatch(r"(\d+)x(\d+)", configuration)
    return (
        {"ranks": counts[1], "threads": counts[2]} if counts else {"configuration": configuration}
    )


def read(lines: Lines) -> Iterator[Draft]:
    groups: list[str] = []
    header: list[str] = []
    runs: dict[str, Draft] = {}
    for number, line in lines:
        if header and line.startswith("|") and line.endswith(CUT) and not line.endswith(f"|{CUT}"):
            line = line[: line.rindex("|") + 1]
        cells = [
            cell.strip()
            for cell in (line.removesuffix(CUT).strip().strip("|") if "|" in line else line).split(
                "|" if "|" in line else "\t"
            )
        ]
        if MARKERS[0] in cells:
            groups = [cell for cell in cells if cell]
        elif groups and "start addr" in cells:
            header = cells
        elif header and len(cells) > 1 and ":" in cells[0]:
            if len(cells) != len(header):
                raise Unreadable(f"line {number} is cut short, so the table is not whole")
            keys = sum(cell in _KEYS for cell in header)
            each = (len(header) - keys) // len(groups)
            identity: Any = {
                _KEYS[name]: cell for name, cell in zip(header[:keys], cells, strict=False)
            }
            identity |= {name: int(identity[name]) for name in ("level", "ancestor_thread")}
            for column, configuration in enumerate(header[keys : keys + each]):
                run, region = (
                    runs.setdefault(configuration, Draft(axes=_axes(configuration))),
                    dict(identity),
                )
                for group, cell in zip(groups, cells[keys + column :: each], strict=True):
                    if group in _GROUPS and cell not in ("", "NA", "N/A"):
                        name, unit = _GROUPS[group]
                        label = f"{identity['address']} {identity['location']} {name.removesuffix('_s')}"
                        run.extras.append(quantity(label, cell, unit, number, better=None))
                        region[name] = run.extras[-1].number
                run.regions += (
                    [Region(**region)]
                    if math.isfinite(
                        region.get("wall_s", math.nan) + region.get("sync_s", math.nan)
                    )
                    else []
                )
    for run in runs.values():
        outermost = sum(region.wall_s for region in run.regions if not region.level)
        run.values = [
            Value(
                Metric("time in regions", "s"),
                outermost,
                line=run.extras[0].line if run.extras else 0,
            )
        ]
        yield run


READER = Format(read, markers=MARKERS, compare="threads", priority=-70)
