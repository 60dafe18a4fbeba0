"""Combine the parallel regions that several processes saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kernelsweep.model.sample import Region, RegionInstance

_ADDED = ("instances", "wall_s", "fork_s", "wait_s", "sync_s", "lock_s")


@dataclass(frozen=True)
class ProcessRegions:
    rank: int
    regions: list[Region]
    timeline: list[RegionInstance] = field(default_factory=list)


def merge_ranks(processes: Sequence[ProcessRegions], application_s: float) -> list[Region]:
    """Processes of one rank ran in turn, and add up. Ranks ran side by side, and are averaged."""
    ranks = len({process.rank for process in processes})
    seen = defaultdict(list)
    for region in (region for process in processes for region in process.regions):
        seen[region.identity].append(region)
    merged = []
    for alike in seen.values():
        means: Any = {name: sum(getattr(r, name) or 0 for r in alike) / ranks for name in _ADDED}
        merged.append(replace(alike[0], application_s=application_s, **means))
    return merged
