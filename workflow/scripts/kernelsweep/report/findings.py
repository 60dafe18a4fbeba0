"""The campaign's answers, in sentences computed from the tables."""

import math
import re
from collections import Counter
from typing import Any

import pandas as pd

from kernelsweep.analysis.verdicts import LOOKS
from kernelsweep.layout import REPORT
from kernelsweep.report.numbers import format_quantity, format_ratio
from kernelsweep.report.view import View
from kernelsweep.wording import count

MAX_GROUPS = 6  # per benchmark; the tables have the rest
MAX_FAILURES = 10
_DECIDED = ("faster", "slower")


def speedup(row: Any, view: View) -> tuple[float, float, float]:
    """The ratio and its interval, turned so that more is better."""
    ratio, low, high = row["ratio"], row["low"], row["high"]
    if view.headline.better == "higher":
        return ratio, low, high
    return 1 / ratio, 1 / high, 1 / low if low else math.inf


def _change(row: Any) -> str:
    ratio, low, high = row["ratio"], row["low"], row["high"]
    interval = "" if math.isnan(low) or high > 1e6 else f", {low - 1:+.2%} to {high - 1:+.2%}"
    return f"{row['metric']} {ratio - 1:+.2%}{interval}"


def _difference(row: Any, view: View) -> str:
    if math.isnan(row["ratio"]):
        return f"no ratio, as {row['metric']} is sometimes zero or less"
    if 0.8 < row["ratio"] < 1.25 or not view.headline.unit.endswith("s"):
        return _change(row)
    times, least, most = map(format_ratio, speedup(row, view))
    return f"{times} times its speed" + (f", {least} to {most}" if least else "")


def _remedy(row: Any) -> str:
    if pd.isna(row["rounds_needed"]):
        return "the timer is too coarse to settle it"
    if row["rounds"] < LOOKS[0]:
        return f"a verdict needs {LOOKS[0]}, so raise `budget`"
    advice = (
        "raise `budget`"
        if row["rounds_needed"] <= LOOKS[-1]
        else "use a quieter machine or a wider `margin`"
    )
    return f"it would take about {row['rounds_needed']:,}, so {advice}"


def verdict_sentence(row: Any, view: View) -> str:
    candidate, baseline, difference = (
        row["candidate"] or "''",
        row["baseline"] or "''",
        _difference(row, view),
    )
    if row["control"]:
        return f"noise floor: {baseline} against itself gives {difference}"
    if re.fullmatch(r"[\d.]+", candidate):
        candidate = f"{view.compare}={candidate}"
    if row["verdict"] == "equivalent":
        return f"{candidate} is within {view.about.margin * 100:g}% of {baseline} ({difference})"
    if row["verdict"] in _DECIDED:
        return f"{candidate} is {row['verdict']} than {baseline} ({difference})"
    after = count(row["rounds"], "round")
    return f"{candidate} against {baseline} is inconclusive after {after} ({difference}); {_remedy(row)}"


def _of_group(view: View, cells: pd.DataFrame) -> list[str]:
    rows = view.tables["comparisons"]
    rows = rows[rows["_cell"].isin(cells.index)].to_dict("records")
    tree = {name for m in view.metrics if m.phase_of for name in (m.name, m.phase_of)}
    sentences = []
    for row in (row for row in rows if row["metric"] == view.headline.name):
        # A kernel can slow while the total improves.
        against = [
            f"{other['verdict']} in {_change(other)}"
            for other in rows
            if other["_cell"] == row["_cell"] and other["metric"] in tree and not row["control"]
            if other["verdict"] in _DECIDED and other["verdict"] != row["verdict"]
        ]
        sentences.append("; but ".join([verdict_sentence(row, view), *against[:2]]))
        if row["same_code"]:
            sentences[-1] += "; the two compile to the same bytes"
    where = view.label(cells.iloc[0], view.group_axes if sentences else view.varying)
    if not sentences:
        median = view.medians.at[cells.index[0], view.headline.name]
        sentences = [f"{view.headline.name} is {format_quantity(median, view.headline.unit)}"]
    return [f"{where}: {sentence}." if where else f"{sentence}." for sentence in sentences]


def findings(view: View) -> list[str]:
    groups = view.measured.groupby("_group")
    sentences = []
    for number, (_, cells) in enumerate(groups):
        if number == MAX_GROUPS:
            verdicts = Counter(view.headline_comparisons["verdict"])
            totals = ", ".join(f"{n:,} {verdict}" for verdict, n in verdicts.most_common())
            more = count(groups.ngroups - number, "more group")
            sentences.append(f"{more} in the table." + (f" In all: {totals}." if totals else ""))
            break
        sentences += _of_group(view, cells)
    doubted = view.measured.dropna(subset="doubt").drop_duplicates("_group")
    for cell in doubted.head(2).to_dict("records"):
        where = view.label(cell, view.group_axes)
        sentences.append(f"Doubtful{f' at {where}' if where else ''}: {cell['doubt']}.")
    if len(doubted) > 2:
        sentences.append(f"{count(len(doubted) - 2, 'more group')} in doubt: see cells.csv.")
    skipped = Counter(view.cells.loc[view.cells["status"] == "skipped", "reason"])
    sentences += [f"{count(n, 'cell')} skipped: {why}." for why, n in skipped.most_common(3)]
    if failed := int((view.cells["status"] == "failed").sum()):
        sentences.append(f"{count(failed, 'cell')} failed.")
    return sentences


def failures(all_views: list[View]) -> list[str]:
    """What makes the run exit with an error."""
    found = []
    for view in all_views:
        for cell in view.cells[view.cells["status"] == "failed"].to_dict("records"):
            found.append(f"FAILED {view.name} {view.label(cell)}".rstrip() + f": {cell['reason']}")
        rows = view.headline_comparisons
        for row in rows[rows["verdict"].isin(view.about.fail_on) & ~rows["control"]].to_dict(
            "records"
        ):
            where = f"{view.name} {view.label(row, view.group_axes)}".rstrip()
            found.append(
                f"FAILED {where}: {verdict_sentence(row, view)} [fail_on: {row['verdict']}]"
            )
    return found


def terminal_summary(all_views: list[View]) -> str:
    lines = []
    statuses: Counter[str] = Counter()
    for view in all_views:
        lines += [view.name, *(f"  {sentence}" for sentence in findings(view))]
        statuses.update(view.cells["status"])
    lines += failures(all_views)[:MAX_FAILURES]
    if statuses["failed"]:
        lines.append("The next run retries the groups with a failed cell.")
    totals = ", ".join(f"{statuses[status]:,} {status}" for status in ("ok", "failed", "skipped"))
    lines.append(f"Cells: {totals}. Report: {REPORT}")
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
