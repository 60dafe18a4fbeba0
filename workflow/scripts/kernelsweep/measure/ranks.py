"""Combine the parallel regions that several processes saw."""

from collections.abc import Sequence
from typing import Any

_ADDED = ("instances", "wall_s", "fork_s", "wait_s", "sync_s", "lock_s")


def merge_ranks(reports: Sequence[dict[str, Any]], application_s: float) -> list[dict[str, Any]]:
    """Processes of one rank ran in turn, and add up. Ranks ran side by side, and are averaged."""
    ranks = len({report["rank"] for report in reports})
    merged: dict[tuple[Any, ...], dict[str, Any]] = {}
    for region in (region for report in reports for region in report["regions"]):
        key = (region["address"], region["level"], region["ancestor_thread"])
        total = merged.setdefault(
            key, region | dict.fromkeys(_ADDED, 0) | {"application_s": application_s}
        )
        for column in _ADDED:
            total[column] += region.get(column, 0) / ranks
    return list(merged.values())
