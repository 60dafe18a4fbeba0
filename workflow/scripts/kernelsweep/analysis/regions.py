"""Parallel regions: the time lost to waiting, and what perfect balance would gain."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kernelsweep.model.sample import Region

IDENTITY = ("address", "region", "location", "level", "ancestor_thread", "invoker", "construct")
MEASURED = (
    "parallelism",
    "instances",
    "wall_s",
    "fork_s",
    "sync_s",
    "wait_s",
    "lock_s",
    "rank_wait_s",
)
COLUMNS = (
    *IDENTITY,
    *MEASURED,
    "slowest_rank",
    "overhead_percent",
    "local_speedup",
    "global_speedup",
)
_SLACK = 1.15  # by which a timer may fall short of them, from its rounding or another run's noise


def spans_the_regions(seconds: float, regions: Sequence[Region]) -> bool:
    """A program's own timer leaves out its start, and may leave out regions too."""
    return sum(region.wall_s for region in regions if not region.level) <= _SLACK * seconds


def _derived(region: Region, application_s: float) -> Region:
    """MAQAO's columns, unless a log has printed them. `sync_s` is an average over the threads."""
    wall_s, sync_s = region.wall_s, region.sync_s
    derived: Any = {
        "application_s": application_s,
        "overhead_percent": 100 * sync_s / wall_s if wall_s else 0,
        "local_speedup": wall_s / (wall_s - sync_s) if wall_s > sync_s else math.nan,
        "global_speedup": application_s / (application_s - sync_s)
        if application_s > sync_s
        else math.nan,
    }
    return replace(
        region, **{c: value for c, value in derived.items() if getattr(region, c) is None}
    )


def _typical(samples: list[Region]) -> Region:
    columns = [c for c in (*MEASURED, "application_s") if getattr(samples[0], c) is not None]
    medians: Any = {c: statistics.median(getattr(s, c) for s in samples) for c in columns}
    counts = {
        c: int(medians[c]) for c in ("parallelism", "instances") if medians.get(c, 0.5) % 1 == 0
    }
    slowest = statistics.mode(sample.slowest_rank for sample in samples)
    return replace(samples[0], slowest_rank=slowest, **medians | counts)


def summarise(rounds: Sequence[Sequence[Region]]) -> list[Region]:
    """Each region once, with its medians over the rounds. The outermost and longest come first."""
    by_identity = defaultdict(list)
    for region in itertools.chain(*rounds):
        by_identity[region.identity].append(region)
    typical = sorted(map(_typical, by_identity.values()), key=lambda r: (r.level, -r.wall_s))
    outermost_s = sum(region.wall_s for region in typical if not region.level)
    return [_derived(region, region.application_s or outermost_s) for region in typical]
