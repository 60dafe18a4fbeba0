"""Where a cell's time goes, what to speed up next, and how far a faster kernel can take it."""

import math
import statistics
from collections.abc import Iterator

from kernelsweep.analysis import phases
from kernelsweep.analysis.rows import Row
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult

COLUMNS = (
    "phase",
    "phase_of",
    "kind",
    "kernel",
    "seconds",
    "share_percent",
    "phase_events",
    "per_event_s",
    "gain_if_free",
    "rank",
)
AMDAHL_COLUMNS = (
    "baseline",
    "candidate",
    "kernel_phases",
    "kernel_speedup",
    "rest_speedup",
    "overall_speedup",
    "amdahl_limit",
)


def _root(metrics: list[Metric]) -> str | None:
    parents = {metric.phase_of for metric in metrics if metric.unit == "s"}
    return next((m.name for m in metrics if m.name in parents and not m.phase_of), None)


def breakdown(cell: CellResult) -> list[Row]:
    """A row per phase, from the one or two rounds with the median total, so that the rows add up.

    A phase that has no phases of its own is a `stage`.
    """
    root = _root(cell.metrics)
    if root is None:
        return []
    values = cell.values | phases.remainders(cell.values, cell.metrics)
    order = sorted(range(cell.rounds), key=values[root].__getitem__)
    middle = order[(cell.rounds - 1) // 2], order[cell.rounds // 2]
    typical = {name: statistics.fmean(own[i] for i in middle) for name, own in values.items()}
    total = typical[root]
    tree = {
        m.name: m for m in (*cell.metrics, *phases.remainder_metrics(cell.metrics)) if m.unit == "s"
    }

    def below(parent: str) -> Iterator[Metric]:
        for metric in tree.values():
            if metric.phase_of == parent:
                yield metric
                yield from below(metric.name)

    def row(name: str, parent: str | None, kind: str, kernel: bool, seconds: float) -> Row:
        events = cell.events.get(name)
        gain = total / (total - seconds) if seconds < total and kind != "total" else math.nan
        share = 100 * seconds / total if total else math.nan
        numbers = (seconds, share, events, seconds / events if events else None, gain, None)
        return dict(zip(COLUMNS, (name, parent, kind, kernel, *numbers), strict=True))

    parents = {metric.phase_of for metric in tree.values()}
    remainders = {phases.remainder_name(parent) for parent in parents if parent}
    rows = []
    for metric in below(root):
        kind = (
            "subtotal"
            if metric.name in parents
            else "remainder"
            if metric.name in remainders
            else "stage"
        )
        rows.append(row(metric.name, metric.phase_of, kind, metric.kernel, typical[metric.name]))
    stages = sorted((r for r in rows if r["kind"] == "stage"), key=lambda r: -r["seconds"])
    for rank, stage in enumerate(stages, 1):
        stage["rank"] = rank
    if any(stage["kernel"] for stage in stages):
        kernel_s = sum(stage["seconds"] for stage in stages if stage["kernel"])
        rows += [
            row("(kernel)", root, "subtotal", True, kernel_s),
            row("(not kernel)", root, "subtotal", False, total - kernel_s),
        ]
    return [row(root, None, "total", False, total), *rows]


def amdahl(baseline: list[Row], candidate: list[Row]) -> Row | None:
    """Amdahl's law for two breakdowns. If no kernel is declared, the baseline's largest stage is it."""
    declared = any(row["phase"] == "(kernel)" for row in baseline)
    name = (
        "(kernel)"
        if declared
        else next((row["phase"] for row in baseline if row["rank"] == 1), None)
    )
    before, after = (
        next((row for row in rows if row["phase"] == name), None) for rows in (baseline, candidate)
    )
    if not (before and after and after["seconds"] > 0 and candidate[0]["seconds"] > 0):
        return None
    stages, theirs = (
        [row["phase"] for row in rows if row["kernel"] and row["kind"] == "stage"]
        for rows in (baseline, candidate)
    )
    whole, overall = baseline[0]["seconds"], baseline[0]["seconds"] / candidate[0]["seconds"]
    limit, rest = before["gain_if_free"], candidate[0]["seconds"] - after["seconds"]
    if overall > limit:  # the law assumes that the rest stays as it is, and it got faster too
        limit = whole / rest if rest > 0 else math.nan
    return {
        "rest_speedup": (whole - before["seconds"]) / rest if rest > 0 else math.nan,
        "kernel_phases": (" + ".join(stages) or name) if stages == theirs else "the kernel",
        "kernel_speedup": before["seconds"] / after["seconds"],
        "overall_speedup": overall,
        "amdahl_limit": limit,
    }
