"""Combine the parallel regions that several processes saw."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kernelsweep.model.sample import Region, RegionInstance

_ADDED = ("instances", "wall_s", "fork_s", "wait_s", "sync_s", "lock_s")


@dataclass(frozen=True, eq=False)
class ProcessRegions:
    rank: int
    regions: list[Region]
    timeline: list[RegionInstance] = field(default_factory=list)
    span_ns: tuple[int, int] = (0, 1)  # from its first fork to its last join, by its node's clock


def _side_by_side(processes: Sequence[ProcessRegions]) -> Iterator[tuple[ProcessRegions, int]]:
    """Each, with the most that ran at once while it or any that overlaps it did."""
    events = [
        (time, is_start, p)
        for p in processes
        for time, is_start in zip(p.span_ns, (1, 0), strict=True)
    ]
    running, most, stretch = 0, 0, list[ProcessRegions]()
    for _, is_start, process in sorted(events, key=lambda event: event[:2]):
        running += 1 if is_start else -1
        most = max(most, running)
        stretch += [process] * is_start
        if not running:
            yield from zip(stretch, itertools.repeat(most))
            most, stretch = 0, []


def merge_ranks(processes: Sequence[ProcessRegions], application_s: float) -> list[Region]:
    """What ran in turn adds up. What ran side by side, as ranks do, is averaged."""
    ranks = sorted({process.rank for process in processes})
    seen = defaultdict[object, dict[ProcessRegions, list[Region]]](dict)
    for process in processes:
        for region in process.regions:
            seen[region.identity].setdefault(process, []).append(region)
    merged = []
    for alike in seen.values():
        sums: dict[int, Any] = {rank: Counter() for rank in ranks}
        for rank, own in itertools.groupby(sorted(alike, key=lambda p: p.rank), lambda p: p.rank):
            for process, together in _side_by_side(list(own)):
                for region in alike[process]:
                    sums[rank].update({n: (getattr(region, n) or 0) / together for n in _ADDED})
        means: Any = {name: sum(own[name] for own in sums.values()) / len(ranks) for name in _ADDED}
        if len(ranks) > 1:
            slowest = max(ranks, key=lambda rank: sums[rank]["wall_s"])
            means |= {
                "slowest_rank": slowest,
                "rank_wait_s": sums[slowest]["wall_s"] - means["wall_s"],
            }
        every = [region for regions in alike.values() for region in regions]
        widest = max(every, key=lambda region: region.parallelism or 0)
        merged.append(replace(widest, application_s=application_s, **means))
    return merged
