"""A comparison in words, and what its verdict alone would hide."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from kernelsweep.analysis.intervals import FEWEST_ROUNDS
from kernelsweep.analysis.verdicts import Obstacle
from kernelsweep.report.ratios import is_speed, times
from kernelsweep.report.view import Finding, View
from kernelsweep.report.why import why
from kernelsweep.wording import count, prefixed

MAX_GROUPS = 6  # per benchmark; the tables have the rest
DECIDED = ("slower", "faster")  # in the order of the findings
_OBSTACLES = {
    Obstacle.COARSE: ("the timer is too coarse", " to settle it: print more digits, or widen the margin"),
    Obstacle.NEGATIVE: ("a value is negative", ", and a ratio needs values of zero or more"),
    Obstacle.UNLIKE: ("the units differ", ", or only one of the two prints it"),
    Obstacle.SKEWED: ("one of them stalls now and then", ", so the typical and the average round disagree"),
    Obstacle.DIRECTION: ("it is not known which way is better", ""),
}  # fmt: skip
ASK = "say which way is better: give the metric a `unit`, or `better: higher`, lower or neither"


def difference(row: Any, view: View, baseline: str = "", names_the_part: bool = True) -> str:
    """Such as "1.30x (1.25 to 1.36) as fast". With a `baseline`, it ends in that name."""
    metric, ratio = view.word(row["metric"]), view.ratio(row)
    if math.isnan(row["ratio"]):
        return f"{metric} has no ratio"
    if row["ratio"] == math.inf:
        bound = f", by at least {times(row['low'])}" if 0 < row["low"] < math.inf else ""
        return f"{metric} up from zero{bound}"
    if row["ratio"] == 0:
        return f"{metric} down to zero"
    if not is_speed(row["unit"], row["better"]):
        return f"{ratio} the {metric}" + f" of {baseline}" * bool(baseline)
    is_a_part = names_the_part and (row["metric"] != view.headline.name or view.has_other_phases)
    return f"{ratio} as fast" + f" as {baseline}" * bool(baseline) + f" in {metric}" * is_a_part


def _remedy(row: Any) -> str:
    if row["obstacle"] in _OBSTACLES:
        return "".join(_OBSTACLES[row["obstacle"]])
    if row["rounds"] < FEWEST_ROUNDS:
        return f"a verdict needs {FEWEST_ROUNDS} or more, so raise the budget"
    needed = f"{int(row['rounds_needed']):,}"
    return f"it would take about {needed} rounds, so raise the budget, which adds to them"


def short_verdict(row: Any) -> str:
    """For a table. It starts with the verdict, and says why if there is none."""
    if not row["paired"]:
        return "unpaired"
    if row["verdict"] != "inconclusive":
        return str(row["verdict"])
    if row["obstacle"] in _OBSTACLES:
        return f"inconclusive: {_OBSTACLES[row['obstacle']][0]}"
    needed = FEWEST_ROUNDS if pd.isna(row["rounds_needed"]) else int(row["rounds_needed"])
    return f"inconclusive: needs about {needed:,} rounds"


def names(row: Any, view: View) -> tuple[str, str]:
    """Of the candidate and the baseline."""
    axis = row["compare"]
    return view.named(axis, row["candidate"] or "''"), view.named(axis, row["baseline"] or "''")


def _unpaired_runs(row: Any, view: View) -> str:
    most = view.cells.loc[view.cells["_group"] == row["_group"], "rounds"].max()
    runs = "one run each" if most == 1 else "unpaired runs"
    return f", which {runs} cannot confirm" if 0.9 < row["ratio"] < 1.1 else f" ({runs})"


def how_it_compares(row: Any, view: View, baseline: str) -> str:
    """What follows the candidate's name, such as "is 1.30x as fast as old"."""
    verb = "is" if is_speed(row["unit"], row["better"]) else "has"
    caveat = "" if row["paired"] else _unpaired_runs(row, view)
    return f"{verb} {difference(row, view, baseline)}{caveat}"


def _verdict_and_advice(row: Any, view: View) -> tuple[str, str]:
    (candidate, baseline), gap = names(row, view), difference(row, view)
    if not row["paired"]:
        if not 0 < row["ratio"] < math.inf:
            return f"{candidate} and {baseline} have no ratio", ""
        advice = ASK if row["better"] == "unknown" else ""
        return f"{candidate} {how_it_compares(row, view, baseline)}", advice
    if row["control"]:
        return f"noise floor: {baseline} against itself gives {gap}", ""
    if row["verdict"] == "equivalent":
        return f"{candidate} is within {view.about.margin * 100:g}% of {baseline}: {gap}", ""
    if row["verdict"] in DECIDED:
        return f"{candidate} is {row['verdict']} than {baseline}: {gap}", ""
    if row["obstacle"] == Obstacle.DIRECTION:
        return f"{candidate} differs from {baseline}: {gap}", ASK
    after = count(row["rounds"], "round")
    return f"{candidate} against {baseline} is inconclusive after {after}: {gap}", _remedy(row)


def verdict_sentence(row: Any, view: View, with_values: bool = False) -> str:
    verdict, advice = _verdict_and_advice(row, view)
    if with_values:
        verdict += f", with {view.value(row['_cell'])} against {view.value(view.baseline_of(row))}"
    return f"{verdict}; {advice}" if advice else verdict


def _found(row: Any, view: View, sentence: str) -> Finding:
    """Labelled by what both sides have in common."""
    is_within_a_group = row["compare"] == view.compare
    axes = (
        view.group_axes if is_within_a_group else [a for a in view.varying if a != row["compare"]]
    )
    return Finding(prefixed(view.label(row, axes), f"{sentence}."), cell=row["_cell"])


def _some(view: View, rows: pd.DataFrame, what: str, most: int = MAX_GROUPS) -> list[Finding]:
    found = [_found(r, view, verdict_sentence(r, view)) for r in rows.head(most).to_dict("records")]
    more = len(rows) - most
    return found + [Finding(f"{count(more, f'more {what}')} in comparisons.csv.")] * (more > 0)


def _against_the_verdict(view: View, own: pd.DataFrame) -> Iterator[Finding]:
    """Phases that went the other way: a kernel can slow while the total improves."""
    if len(view.tables["regions"]) and view.compares_counts:
        return  # more threads wait more, and the regions say where
    tree = {name for m in view.metrics if m.phase_of for name in (m.name, m.phase_of)}
    rows = own[own["metric"].isin(tree) & own["verdict"].isin(DECIDED) & ~own["watched"]]
    whole = rows["_cell"].map(view.headline_comparisons["verdict"])
    rows = rows.assign(whole=whole)[(rows["verdict"] != whole) & whole.notna()]
    for row in rows.sort_values("verdict", ascending=False).head(3).to_dict("records"):
        (candidate, baseline), phase = names(row, view), view.word(row["metric"])
        sentence = (
            f"{candidate} against {baseline} is {row['whole']}, but {row['verdict']} in {phase}"
        )
        yield _found(row, view, f"{sentence}: {difference(row, view, names_the_part=False)}")


def across_platforms(view: View) -> list[Finding]:
    rows = view.tables["comparisons"]
    own = (rows["metric"] == view.headline.name) & (rows["compare"] != view.compare)
    return _some(view, rows[own], "comparison", 3)


def verdict_findings(view: View, told: int | None) -> list[Finding]:
    """What the table of verdicts does not show. The answer has `told` of one cell."""
    rows = view.tables["comparisons"]
    rows = rows[rows["compare"] == view.compare]
    found = _some(
        view, rows[(rows["metric"] == view.headline.name) & rows["control"]], "control", 2
    )
    rows = rows[~rows["control"] & rows["paired"]]
    main = rows[rows["metric"] == view.headline.name]
    found += _against_the_verdict(view, rows)
    for row in main[main["same_code"]].head(MAX_GROUPS).to_dict("records"):
        both = " and ".join(names(row, view))
        found.append(_found(row, view, f"for {both}, the machine code is identical"))
    decided = main[main["verdict"].isin(DECIDED) & ~main["same_code"]]
    for row in decided.tail(1).to_dict("records") if view.about.suite == "command" else ():
        reasons = filter(None, [why(row, view)])
        found += [
            _found(row, view, f"in the build of {names(row, view)[0]}, {text}") for text in reasons
        ]
    undecided = main[main["verdict"] == "inconclusive"]
    if told not in set(undecided["_cell"]):
        found += _some(view, undecided, "inconclusive result", 1)
    others = rows[rows["watched"] & (rows["metric"] != view.headline.name)]
    changed = [others[others["verdict"] == verdict] for verdict in DECIDED]
    changed.append(others[others["obstacle"] == Obstacle.DIRECTION])
    return found + _some(view, pd.concat(changed), "change")
