"""Parallel regions: the time lost to waiting, and what perfect balance would gain."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

IDENTITY = ("address", "region", "location", "level", "ancestor_thread", "invoker", "construct")
MEASURED = ("parallelism", "instances", "wall_s", "fork_s", "sync_s", "wait_s", "lock_s")
COLUMNS = (*IDENTITY, *MEASURED, "overhead_percent", "local_speedup", "global_speedup")


def derived(wall_s: float, sync_s: float, application_s: float) -> dict[str, float]:
    """MAQAO's columns. `sync_s` is the average over threads of the time spent at barriers."""
    return {
        "overhead_percent": 100 * sync_s / wall_s if wall_s else 0,
        "local_speedup": wall_s / (wall_s - sync_s) if wall_s > sync_s else math.nan,
        "global_speedup": application_s / (application_s - sync_s)
        if application_s > sync_s
        else math.nan,
    }


def summarise(rounds: Sequence[Sequence[dict[str, Any]]]) -> list[dict[str, Any]]:
    """One row per region, from the medians over the rounds. Columns that a log printed are kept."""
    by_region = defaultdict(list)
    for regions in rounds:
        for region in regions:
            by_region[region["address"], region["level"], region["ancestor_thread"]].append(region)
    rows = [
        samples[0]
        | {
            c: statistics.median_low(s[c] for s in samples)
            for c in (*MEASURED, "application_s")
            if c in samples[0]
        }
        for samples in by_region.values()
    ]
    outermost_s = sum(
        row["wall_s"] for row in rows if not row["level"]
    )  # nested ones lie inside these
    rows = [{"application_s": outermost_s} | row for row in rows]
    rows.sort(key=lambda row: (row["level"], -row["wall_s"]))
    return [derived(row["wall_s"], row["sync_s"], row["application_s"]) | row for row in rows]
