"""Which variant wins, by how much and how surely, in sentences."""

import math
import re
from collections import Counter
from typing import Any

import pandas as pd

from kernelsweep.analysis.intervals import FEWEST_ROUNDS
from kernelsweep.analysis.scaling import COUNTS
from kernelsweep.analysis.tables import axis_of
from kernelsweep.analysis.verdicts import Obstacle
from kernelsweep.model.results import PREVIOUS
from kernelsweep.report.numbers import format_quantity, format_ratio
from kernelsweep.report.view import View
from kernelsweep.report.why import why
from kernelsweep.units import parse_unit
from kernelsweep.wording import count, prefixed

MAX_GROUPS = 6  # per benchmark; the tables have the rest
MAX_CANDIDATES = 3  # that get a sentence each
_DECIDED = ("slower", "faster")  # in the order of the findings
_OBSTACLES = {
    Obstacle.COARSE: "the timer is too coarse to settle it: print more digits, or widen `margin`",
    Obstacle.NEGATIVE: "a ratio needs values of zero or more",
    Obstacle.UNLIKE: "the two do not print it in the same unit",
    Obstacle.SKEWED: "one of them stalls now and then, so the typical and the average round disagree",
}
ASK = "say which way is better: give the metric `better: higher`, `lower` or `neither`"


def _change(row: Any) -> str:
    metric, ends = row["metric"], (row["ratio"], row["low"], row["high"])
    if math.isnan(ends[0]):
        return f"{metric} has no ratio"
    if ends[0] == math.inf:
        bound = f", at least {format_ratio(ends[1])} times" if 0 < ends[1] < math.inf else ""
        return f"{metric} up from zero{bound}"
    ratio, low, high = (
        f"{format_ratio(end)} times" if ends[0] >= 2 else f"{end - 1:+.2%}" for end in ends
    )
    interval = "" if math.isnan(ends[1]) or ends[2] > 1e6 else f", {low} to {high}"
    return f"{metric} {ratio}{interval}"


def _is_speed(row: Any) -> bool:
    unit = parse_unit(row["unit"])
    return (unit.name == "s" or unit.is_rate) and unit.better == row["better"]


def difference(row: Any, view: View) -> str:
    metric, speedup = view.metric[row["metric"]], view.speedup(row)
    if 0.8 < row["ratio"] < 1.25 or math.isnan(speedup[0]) or not _is_speed(row):
        return _change(row)
    times, least, most = map(format_ratio, speedup)
    part = f" in {metric.name}" if metric.phase_of or metric is not view.headline else ""
    return f"{times} times its speed{part}" + (f", {least} to {most}" if least else "")


def _remedy(row: Any) -> str:
    if row["obstacle"] in _OBSTACLES:
        return _OBSTACLES[row["obstacle"]]
    if row["rounds"] < FEWEST_ROUNDS:
        return f"a verdict needs {FEWEST_ROUNDS} or more, so raise `budget`"
    return (
        f"it would take about {int(row['rounds_needed']):,}, so raise `budget`, which adds to them"
    )


def _names(row: Any) -> tuple[str, str]:
    candidate, baseline = row["candidate"] or "''", row["baseline"] or "''"
    if re.fullmatch(r"[\d.]+", candidate):
        candidate = f"{axis_of(row['compare'])}={candidate}"
    return candidate, baseline


def _unpaired(row: Any, view: View) -> str:
    (candidate, baseline), gain = _names(row), view.speedup(row)[0]
    if math.isnan(row["ratio"]):
        return f"{candidate} and {baseline} have no ratio"
    most = view.cells.loc[view.cells["_group"] == row["_group"], "rounds"].max()
    runs = "one run each" if most == 1 else "unpaired runs"
    if math.isnan(gain):
        return f"{candidate} against {baseline} gives {_change(row)} ({runs}); {ASK}"
    if gain == 1:
        return f"{candidate} and {baseline} have the same {row['metric']} ({runs})"
    if candidate != row["candidate"] and "=" in candidate:
        baseline = f"{axis_of(row['compare'])}={baseline}"
    if 0.9 < gain < 1.1:
        ahead = candidate if gain > 1 else baseline
        by = f"{abs(row['ratio'] - 1):.1%} in {row['metric']}"
        return f"{candidate} and {baseline} differ by {by}, with {ahead} ahead, which {runs} cannot confirm"
    slow, quick = (baseline, candidate) if gain > 1 else (candidate, baseline)
    return f"{slow} takes {format_ratio(max(gain, 1 / gain))} times as long as {quick} ({row['metric']}, {runs})"


def verdict_sentence(row: Any, view: View) -> str:
    if not row["paired"]:
        return _unpaired(row, view)
    (candidate, baseline), gap = _names(row), difference(row, view)
    if row["control"]:
        return f"noise floor: {baseline} against itself gives {gap}"
    if row["verdict"] == "equivalent":
        return f"{candidate} is within {view.about.margin * 100:g}% of {baseline} ({gap})"
    if row["verdict"] in _DECIDED:
        return f"{candidate} is {row['verdict']} than {baseline} ({gap})"
    if row["obstacle"] == Obstacle.DIRECTION:
        return f"{candidate} differs from {baseline} ({gap}); {ASK}"
    after = count(row["rounds"], "round")
    return f"{candidate} against {baseline} is inconclusive after {after} ({gap}); {_remedy(row)}"


def _with_exceptions(row: Any, others: list[Any], view: View) -> str:
    """The verdict, with any phase that went the other way: a kernel can slow while the total improves."""
    tree = {
        name
        for metric in view.metrics
        if metric.phase_of
        for name in (metric.name, metric.phase_of)
    }
    against = [
        f"; but {other['verdict']} in {_change(other)}"
        for other in others
        if other["_cell"] == row["_cell"] and other["metric"] in tree and not row["control"]
        # More threads wait more, and the regions say where.
        if view.tables["regions"].empty or view.compare not in COUNTS
        if not other["watched"]  # which gets a sentence of its own
        if other["verdict"] in _DECIDED and other["verdict"] != row["verdict"]
    ]
    return (
        verdict_sentence(row, view)
        + "".join(against[:2])
        + "; the machine code is identical" * bool(row["same_code"])
    )


def _of_group(view: View, cells: pd.DataFrame) -> list[str]:
    every = view.tables["comparisons"]
    every = every[every["_cell"].isin(cells.index) & (every["compare"] == view.compare)].to_dict(
        "records"
    )
    rows = [row for row in every if row["metric"] == view.headline.name]
    plain = sorted(
        (r for r in rows if not (r["control"] or r["same_code"])), key=lambda r: -view.speedup(r)[0]
    )
    rest = plain[1:] if len(plain) > MAX_CANDIDATES else []
    if is_chained := rest and view.about.against == PREVIOUS:  # there, the news is in the steps
        news = sorted(plain, key=lambda r: (r["verdict"] != "slower", r["verdict"] != "faster"))
        rest = news[max(1, min(MAX_GROUPS, sum(r["verdict"] in _DECIDED for r in plain))) :]
    sentences = [
        _with_exceptions(row, every, view)
        for row in rows
        if all(row is not other for other in rest)
    ]
    if rest and is_chained:
        others = Counter(r["verdict"] for r in rest)
        sentences.append(
            "of the other steps, " + ", ".join(f"{n:,} {v}" for v, n in others.items())
        )
    elif rest:
        speeds = [
            f"{r['candidate']} {format_ratio(view.speedup(r)[0])}"
            + f" ({r['verdict']})" * (r["paired"] and r["verdict"] != "faster")
            for r in rest
        ]
        sentences[0] += (
            f"; the others' speed-ups are {', '.join(speeds[:8])}{', …' * (len(speeds) > 8)}"
        )
    decided = [r for r in plain if r["verdict"] in _DECIDED and all(r is not o for o in rest)]
    for row in decided[-1:] if view.about.suite == "command" else ():
        sentences += [f"in {row['candidate']}, {text}" for text in filter(None, [why(row, view)])]
    where = view.label(cells.iloc[0], view.group_axes if sentences else view.varying)
    if not sentences:
        medians = view.summary(view.headline.name)["middle"]
        if cells.index[0] in medians:
            sentences = [
                f"{view.headline.name} is {format_quantity(medians[cells.index[0]], view.headline.unit)}"
            ]
    return [prefixed(where, f"{sentence}.") for sentence in sentences]


def _everywhere(view: View) -> list[str]:
    """The order that holds in every group, if there are several and one does."""
    medians = view.summary(view.headline.name)["middle"].reindex(view.measured.index)
    grid = (
        medians.groupby([view.measured["_group"], view.measured[view.compare]], sort=False)
        .first()
        .unstack()
    )
    if len(grid) < 3 or len(grid.columns) > 12 or view.headline.better in (None, "unknown"):
        return []
    signed = grid if view.headline.better == "lower" else -grid
    best = signed.rank(axis=1).mean().idxmin()
    beaten = [
        name
        for name in grid
        if (signed[best] < signed[name]).all() and not name.endswith("(control)")
    ]
    if not beaten:
        return []
    what = (
        f"a shorter {view.headline.name} time"
        if view.headline.unit == "s"
        else f"a better {view.headline.name}"
    )
    where = (
        f"at every {axis_of(view.group_axes[0])}" if len(view.group_axes) == 1 else "in every group"
    )
    others = " and than ".join(beaten) if len(beaten) < 3 else f"each of {', '.join(beaten)}"
    return [
        f"By the medians, {best} has {what} than {others} {where} ({len(grid)} of {len(grid)})."
    ]


def other_changes(view: View) -> list[str]:
    """In the metrics that the user named besides the headline, whatever the group."""
    rows = view.watched_comparisons
    rows = rows[rows["metric"] != view.headline.name]
    changed = pd.concat(
        [
            *(rows[rows["verdict"] == v] for v in _DECIDED),
            rows[rows["obstacle"] == Obstacle.DIRECTION],
        ]
    )
    sentences = [
        prefixed(view.label(row, view.group_axes), f"{verdict_sentence(row, view)}.")
        for row in changed.head(MAX_GROUPS).to_dict("records")
    ]
    more = len(changed) - MAX_GROUPS
    return sentences + [f"{count(more, 'more change')} in comparisons.csv."] * (more > 0)


def verdict_sentences(view: View) -> list[str]:
    groups = view.measured.groupby("_group")
    numbers = list(groups.groups)
    compared = set(view.headline_comparisons["_group"])
    news = view.headline_comparisons["verdict"].map({v: i for i, v in enumerate(_DECIDED)})
    news = news.groupby(view.headline_comparisons["_group"]).min().dropna().to_dict()
    if len(numbers) > MAX_GROUPS:  # of a sweep the two ends, else those with a change first
        numbers = (
            [numbers[0], numbers[-1]]
            if view.swept
            else sorted(numbers, key=lambda n: (news.get(n, 2), n not in compared))[
                : MAX_GROUPS if compared else 3
            ]
        )
    sentences = _everywhere(view) if view.compare and compared else []
    sentences += [
        sentence for number in numbers for sentence in _of_group(view, groups.get_group(number))
    ]
    if more := groups.ngroups - len(numbers):
        verdicts = Counter(view.headline_comparisons["verdict"] if view.about.paired else ())
        totals = ", ".join(f"{n:,} {verdict}" for verdict, n in verdicts.most_common())
        sentences.append(
            f"{count(more, 'more group')} in the table." + (f" In all: {totals}." if totals else "")
        )
    return sentences
