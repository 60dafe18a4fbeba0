"""A table with a column for each variant, turned into one with a row for each."""

from collections.abc import Iterator
from dataclasses import replace

from kernelsweep.model.run import Log, Run, Value

COLUMN = "column"  # the axis that their titles go under


def side_by_side(values: list[Value]) -> list[Value]:
    """Those that can be set against the first, which is among them."""
    kinds = [(value.metric.unit, value.metric.better) for value in values]
    return [value for value, kind in zip(values, kinds, strict=True) if kind == kinds[0]]


def _split(run: Run, like: Value) -> Iterator[Run]:
    unit = like.metric.unit
    name = "time" if unit == "s" else "rate" if like.metric.better == "higher" else "value"
    own = side_by_side([like, *run.values])[1:]
    for value in own:
        axes = run.axes | {COLUMN: value.metric.name}
        yield replace(run, values=[value.declared(name=name)], axes=axes)
    yield from [] if own else [run]


def by_column(logs: list[Log]) -> list[Log]:
    """The first value of all says which columns count, as a row may lack it."""
    if not (like := next((v for log in logs for run in log.runs for v in run.values), None)):
        return logs
    return [replace(log, runs=[r for run in log.runs for r in _split(run, like)]) for log in logs]
