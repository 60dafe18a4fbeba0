"""The campaign's answers, in sentences computed from the tables."""

import math
from collections import Counter
from typing import Any

import pandas as pd

from kernelsweep.analysis.tables import Tables
from kernelsweep.layout import REPORT
from kernelsweep.report.numbers import format_quantity, format_ratio
from kernelsweep.report.view import View, views
from kernelsweep.wording import count

MAX_GROUPS = 6  # per benchmark; the tables have the rest
MAX_FAILURES = 10


def speedup(row: Any, view: View) -> tuple[float, float, float]:
    """The ratio and its interval, turned so that more is better."""
    ratio, low, high = row["ratio"], row["low"], row["high"]
    if view.headline.better == "higher":
        return ratio, low, high
    return 1 / ratio, 1 / high, 1 / low if low else math.inf


def _difference(row: Any, view: View) -> str:
    ratio, low, high = row["ratio"], row["low"], row["high"]
    if math.isnan(ratio):
        return "no ratio, as some values are zero or less"
    if 0.8 < ratio < 1.25:
        interval = "" if math.isnan(low) else f", {low - 1:+.2%} to {high - 1:+.2%}"
        return f"{view.headline.name} {ratio - 1:+.2%}{interval}"
    times, least, most = map(format_ratio, speedup(row, view))
    return f"{times} times its speed" + (f", {least} to {most}" if least else "")


def _verdict(row: Any, view: View) -> str:
    candidate, baseline, difference = row["candidate"], row["baseline"], _difference(row, view)
    if row["verdict"] == "equivalent":
        return f"{candidate} is within {view.margin * 100:g}% of {baseline} ({difference})"
    if row["verdict"] != "inconclusive":
        return f"{candidate} is {row['verdict']} than {baseline} ({difference})"
    if pd.isna(row["rounds_needed"]):
        remedy = "the timer is too coarse to settle it"
    else:
        remedy = f"about {row['rounds_needed']:,} would settle it"
    after = count(row["rounds"], "round")
    return f"{candidate} against {baseline} is inconclusive after {after} ({difference}); {remedy}"


def _of_group(view: View, cells: pd.DataFrame) -> list[str]:
    where = view.label(cells.iloc[0], view.group_axes)
    compared = view.headline_comparisons[view.headline_comparisons.index.isin(cells.index)]
    sentences = [_verdict(row, view) for _, row in compared.iterrows()]
    if not sentences:
        where = view.label(cells.iloc[0])
        median = view.medians.at[cells.index[0], view.headline.name]
        sentences = [f"{view.headline.name} is {format_quantity(median, view.headline.unit)}"]
    if view.compare and cells[view.compare].str.fullmatch(r"[\d.]+").all() and len(compared):
        sentences = [f"{view.compare}={sentence}" for sentence in sentences]
    return [f"{where}: {sentence}." if where else f"{sentence}." for sentence in sentences]


def findings(view: View) -> list[str]:
    groups = view.measured.groupby("group")
    sentences = []
    for number, (_, cells) in enumerate(groups):
        if number == MAX_GROUPS:
            sentences.append(f"{count(groups.ngroups - number, 'more group')}: see the table.")
            break
        sentences += _of_group(view, cells)
    skipped = Counter(view.cells.loc[view.cells["status"] == "skipped", "reason"])
    sentences += [f"{count(n, 'cell')} skipped: {why}." for why, n in skipped.most_common(3)]
    if failed := int((view.cells["status"] == "failed").sum()):
        sentences.append(f"{count(failed, 'cell')} failed.")
    return sentences


def has_failed(tables: Tables) -> bool:
    return bool((tables.frames["cells"]["status"] == "failed").any())


def terminal_summary(tables: Tables) -> str:
    lines, failures = [], []
    for view in views(tables):
        lines += [view.name, *(f"  {sentence}" for sentence in findings(view))]
        for _, cell in view.cells[view.cells["status"] == "failed"].head(MAX_FAILURES).iterrows():
            failures.append(
                f"FAILED {view.name} {view.label(cell)}".rstrip() + f": {cell['reason']}"
            )
    statuses = Counter(tables.frames["cells"]["status"])
    totals = ", ".join(f"{statuses[status]:,} {status}" for status in ("ok", "failed", "skipped"))
    retry = ["The next run retries the groups with a failed cell."] if failures else []
    return "\n".join(
        [*lines, *failures[:MAX_FAILURES], *retry, f"Cells: {totals}. Report: {REPORT}"]
    )
