"""A cell's headline over its attempts. They ran at different times, so the ratios are unpaired."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from kernelsweep.analysis.machines import describe
from kernelsweep.analysis.results import GroupResults
from kernelsweep.logs.attempt import CellValues

COLUMNS = (
    "started",
    "cpu",
    "gpu",
    "commit",
    "metric",
    "unit",
    "median",
    "min",
    "max",
    "rounds",
    "ratio",
    "paired",
    "current",
    "source",
)


def history_rows(
    cell: CellValues, group: GroupResults, earlier: Sequence[tuple[CellValues, GroupResults]]
) -> Iterator[dict[str, Any]]:
    """Oldest first. `ratio` is to the attempt before on the same hardware: hardware is never pooled."""
    standing = [(c, g) for c, g in (*earlier, (cell, group)) if c.rounds]
    if len(standing) < 2:
        return
    headline = standing[-1][0].metrics[0]
    previous: dict[tuple[str, str], float] = {}
    for past, attempt in sorted(standing, key=lambda pair: pair[1].started):
        if headline not in past.metrics:
            continue
        machine = describe(attempt.machine)
        hardware = (machine["cpu"], machine["gpu"])
        values = past.values[headline.name]
        median = statistics.median(values)
        yield {
            "started": attempt.started,
            "cpu": machine["cpu"],
            "gpu": machine["gpu"],
            "commit": past.builds.get("kernel", {}).get("commit"),
            "metric": headline.name,
            "unit": headline.unit,
            "median": median,
            "min": min(values),
            "max": max(values),
            "rounds": len(values),
            "ratio": median / previous[hardware] if previous.get(hardware) else None,
            "paired": False,
            "current": attempt is group,
            "source": attempt.source,
        }
        previous[hardware] = median
