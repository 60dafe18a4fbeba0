"""What Snakemake's `benchmark` directive writes, as a table or as JSON Lines. Each row is a run."""

import ast
import contextlib
from collections.abc import Iterator

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.run import Lines
from kernelsweep.readers.columns import Column, Role
from kernelsweep.readers.documents import documents, holds_json, value_of
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.formats.table import TimingTable
from kernelsweep.readers.sheet import in_any_style, read_export

# Snakemake divides bytes by 1024 twice.
_UNITS = dict.fromkeys(("max_rss", "max_vms", "max_uss", "max_pss", "io_in", "io_out"), "MiB")
_UNITS |= {"cpu_time": "s", "mean_load": "%", "cpu_usage": ""}
_METRICS = {"s": Column(Role.METRIC, "wall", "s")}
_METRICS |= {title: Column(Role.METRIC, title, unit, False) for title, unit in _UNITS.items()}
_AXES = ("rule_name", "threads")
_OTHERS = dict.fromkeys(("h:m:s", "jobid", "resources", "input_size_mb", "params"), "ignore")
_OTHERS |= dict.fromkeys((*_AXES, "wildcards"), "axis")


def _unpacked(run: Draft) -> Draft:
    """The extended format has the wildcards in one column, as Python prints them."""
    with contextlib.suppress(
        KeyError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError
    ):
        wildcards = dict(ast.literal_eval(run.axes["wildcards"]))
        del run.axes["wildcards"]
        run.axes = {str(name): str(value) for name, value in wildcards.items()} | run.axes
    return run


def read(lines: Lines) -> Iterator[Draft]:
    is_json, lines = holds_json(lines)
    if not is_json and (sheet := read_export(lines, {"s", "h:m:s"}, {*_METRICS, *_OTHERS})):
        yield from map(_unpacked, TimingTable(sheet, {**_METRICS, **_OTHERS}).runs())
    for number, row in documents(lines) if is_json else ():
        if row is None:
            raise Unreadable(f"the JSON from line {number} is cut short or damaged")
        values = [
            value
            for title, column in _METRICS.items()
            for value in value_of(column.name, row.get(title), column.unit, **column.declared)
        ]
        axes = (row.get("wildcards") or {}) | {axis: row[axis] for axis in _AXES if axis in row}
        yield Draft(values, {name: str(value) for name, value in axes.items()})


READER = Format(read, in_any_style("h:m:s"), compare="*", priority=-135, is_a_log=False)
