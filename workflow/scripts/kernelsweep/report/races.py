"""`find: best` in sentences: the winner, its ties, its gain, and which axes matter."""

import numpy as np
import pandas as pd

from kernelsweep.analysis.tables import NOT_REACHED, axis_of
from kernelsweep.report.verdicts import ASK, MAX_GROUPS, verdict_sentence
from kernelsweep.report.view import View
from kernelsweep.wording import count, prefixed

MAX_TIED = 3  # that are named
WIDEST_TIE = 2  # as a ratio; beyond it, nothing is known yet
WORTH_NAMING = 0.05  # of the differences


def importance(view: View, ranked: pd.DataFrame) -> pd.Series:
    """Each axis's share of the variance of the log ratios, less what chance would give it (epsilon squared)."""
    levels = np.log(ranked["ratio"].astype(float))
    shares = {}
    for axis in view.compared:
        by_value = levels.groupby(ranked[axis])
        left = np.square(levels - by_value.transform("mean")).sum()
        within = left / max(1, len(levels) - by_value.ngroups)
        shares[axis] = max(0, 1 - within / levels.var()) if levels.var() > 0 else 0
    return pd.Series(shares, dtype=float).sort_values(ascending=False, kind="stable")


def _winner(view: View, ranked: pd.DataFrame) -> str:
    best, *tied = ranked[ranked["tied"]].to_dict("records")
    name = view.label(best, view.compared)
    value = f"{view.word(view.headline.name)} {view.value(best['_cell'])}"
    if not tied:
        return f"The best of {len(ranked):,} is {name} ({value})"
    if any(max(row["high"], 1 / max(row["low"], 1e-9)) > WIDEST_TIE for row in tied):
        return f"Too few rounds to tell; {name} leads so far ({value}). A larger budget goes on from there"
    others = "; ".join(view.label(row, view.compared) for row in tied[:MAX_TIED])
    more = f"; and {len(tied) - MAX_TIED:,} more in best.csv" * (len(tied) > MAX_TIED)
    widest = max(max(1 - row["low"], row["high"] - 1) for row in tied)
    remedy = (
        f"They are within {view.about.margin * 100:g}% of it"
        if widest <= view.about.margin
        else "A larger budget may part them"
    )
    return (
        f"A tie among {len(tied) + 1:,} of {len(ranked):,}. {name} leads ({value}), "
        f"but cannot be told from {others}{more}. {remedy}"
    )


def _gain(view: View, cells: pd.DataFrame, ranked: pd.DataFrame) -> str:
    best, first = ranked["_cell"].iloc[0], cells[cells["rounds"] > 0].iloc[0]
    if best == first.name:
        return "That is the baseline"
    if best not in view.headline_comparisons.index:
        return "The budget left no rounds to measure its gain over the baseline"
    row = view.headline_comparisons.loc[best]
    baseline = view.label(first, view.compared)
    named = {**row, "candidate": "the leader", "baseline": f"the baseline ({baseline})"}
    return f"In further rounds, {verdict_sentence(named, view)}"


def _of_group(view: View, cells: pd.DataFrame) -> list[str]:
    ranked = view.tables["best"][view.tables["best"]["_cell"].isin(cells.index)]
    if ranked.empty:
        return [f"Nothing can be ranked by {view.headline.name}; {ASK}"] * any(cells["rounds"] > 0)
    sentences = [f"{_winner(view, ranked)}. {_gain(view, cells, ranked)}"]
    if missed := (cells["reason"] == NOT_REACHED).sum():
        reached = len(cells) - missed
        sentences.append(
            f"The budget reached {reached:,} of {count(len(cells), 'cell')} ({reached / len(cells):.0%}), "
            "and a larger budget goes on from there"
        )
    shares = importance(view, ranked)
    if len(shares) > 1 and ranked["tied"].mean() < 0.5 and shares.iloc[0] >= WORTH_NAMING:
        named = (f"{axis_of(a)} {s:.0%}" for a, s in shares.items() if s >= WORTH_NAMING)
        sentences.append(f"Of the differences, each axis alone explains: {', '.join(named)}")
    return sentences


def race_sentences(view: View) -> list[str]:
    groups, sentences = list(view.cells.groupby("_group")), []
    for _, cells in groups[:MAX_GROUPS]:
        where = view.label(cells.iloc[0], view.group_axes)
        sentences += [prefixed(where, f"{sentence}.") for sentence in _of_group(view, cells)]
    more = len(groups) - MAX_GROUPS
    return sentences + [f"{count(more, 'more group')} in best.csv."] * (more > 0)
