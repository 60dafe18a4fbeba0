"""A table with a column for each variant, turned into one with a row for each."""

from dataclasses import replace

from kernelsweep.model.metric import Metric
from kernelsweep.model.run import Log, Run

COLUMN = "column"  # the axis that their titles go under


def _split(run: Run, like: Metric) -> list[Run]:
    """A run for each value of that kind. One that has none stays as it is."""
    name = "time" if like.unit == "s" else "rate" if like.better == "higher" else "value"
    return [
        replace(
            run, values=[value.declared(name=name)], axes=run.axes | {COLUMN: value.metric.name}
        )
        for value in run.values
        if (value.metric.unit, value.metric.better) == (like.unit, like.better)
    ] or [run]


def by_column(logs: list[Log]) -> list[Log]:
    """The first value of all says which columns count, as a row may lack it."""
    if not (like := next((v.metric for log in logs for run in log.runs for v in run.values), None)):
        return logs
    return [replace(log, runs=[r for run in log.runs for r in _split(run, like)]) for log in logs]
