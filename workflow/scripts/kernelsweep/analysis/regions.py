"""Parallel regions: the time lost to waiting, and what perfect balance would gain."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

MEASURED = ("instances", "wall_s", "fork_s", "wait_s", "sync_s")
COLUMNS = ("region", "location", *MEASURED, "overhead_percent", "local_speedup", "global_speedup")


def derived(wall_s: float, sync_s: float, application_s: float) -> dict[str, float]:
    """MAQAO's columns. `sync_s` is the average over threads of the time spent at barriers."""
    return {
        "overhead_percent": 100 * sync_s / wall_s,
        "local_speedup": wall_s / (wall_s - sync_s),
        "global_speedup": application_s / (application_s - sync_s),
    }


def summarise(rounds: Sequence[Sequence[dict[str, Any]]]) -> list[dict[str, Any]]:
    """One row per region, from the medians over the rounds."""
    by_region = defaultdict(list)
    for regions in rounds:
        for region in regions:
            by_region[region["region"], region["location"]].append(region)
    rows = [
        {"region": name, "location": location}
        | {
            column: statistics.median_low(sample[column] for sample in samples)
            for column in MEASURED
        }
        for (name, location), samples in by_region.items()
    ]
    application_s = sum(row["wall_s"] for row in rows)
    return [row | derived(row["wall_s"], row["sync_s"], application_s) for row in rows]
