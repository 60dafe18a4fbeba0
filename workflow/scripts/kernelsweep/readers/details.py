"""Two runs are samples of one cell only if nothing tells them apart."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from kernelsweep.model.run import Run


def told_apart(runs: Sequence[Run]) -> list[Run]:
    """Makes an axis of each detail in which runs differ that would otherwise share a cell."""
    runs = list(runs)
    for name in dict.fromkeys(name for run in runs for name in run.details):
        seen = defaultdict[Hashable, set[str]](set)
        keys = [frozenset(run.axes.items()) for run in runs]
        for key, run in zip(keys, runs, strict=True):
            seen[key].update([run.details[name]] if name in run.details else [])
        runs = [
            replace(run, axes=run.axes | {name: run.axes.get(name) or run.details.get(name, "")})
            if len(seen[key]) > 1
            else run
            for key, run in zip(keys, runs, strict=True)
        ]
    return runs
