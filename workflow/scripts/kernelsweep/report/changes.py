"""`find: changes` in sentences: each change, and what the search leaves open."""

import itertools
from typing import Any

import pandas as pd

from kernelsweep.analysis.changes import Kind
from kernelsweep.analysis.tables import NOT_REACHED, axis_of
from kernelsweep.report.verdicts import MAX_GROUPS, difference
from kernelsweep.report.view import View
from kernelsweep.report.why import why
from kernelsweep.wording import count, prefixed

MAX_CHANGES = 12


def histories(view: View) -> list[pd.DataFrame]:
    """The cells of each series, in order. A series has a group for each stretch that was examined."""
    cells = view.cells
    return (
        [own for _, own in cells.groupby(view.group_axes, sort=False)]
        if view.group_axes
        else [cells]
    )


def _named(view: View, value: str) -> str:
    if subject := view.about.subjects.get(value):
        return f'{value} "{subject:.80}"'
    return (
        value
        if value in view.about.subjects or not value.isdecimal()
        else f"{axis_of(view.compared[0])}={value}"
    )


def _change(view: View, cells: pd.DataFrame, row: Any) -> list[str]:
    verdicts = view.tables["comparisons"]
    is_own = (verdicts["_cell"] == row["_cell"]) & (verdicts["baseline"] == row["previous"])
    verdict = verdicts[is_own].iloc[0]
    commit, previous = _named(view, row["commit"]), row["previous"]
    what = f"{row['verdict']} than {previous}: {difference(verdict, view)}"
    if row["kind"] == Kind.DRIFT:
        return [f"A slow drift, with no single step, makes {commit} {what}."]
    sentence = f"{commit} is {what}"
    if row["kind"] == Kind.RANGE:
        values = list(cells[view.compare])
        inside = cells.iloc[
            len(values) - values[::-1].index(previous) : values.index(row["commit"])
        ]
        failed = (inside["status"] == "failed").sum()
        cause = f"{failed:,} of them failed" if failed else "a larger budget narrows that down"
        sentence += f"; the step may be at any of the {len(inside):,} between them too, and {cause}"
    if verdict["same_code"]:
        return [f"{sentence}; the machine code is identical."]
    return [
        f"{sentence}.",
        *(f"What differs: {text}." for text in filter(None, [why(verdict, view)])),
    ]


def _left_open(view: View, cells: pd.DataFrame) -> list[str]:
    levels, distinct = view.tables["levels"], cells.drop_duplicates(view.compare)
    unseen = levels.loc[levels["_cell"].isin(cells.index), "unseen"].max()
    is_untried = distinct["reason"] == NOT_REACHED
    sentences = [f"Tried {(~is_untried).sum():,} of {len(distinct):,}."]
    if is_untried.any():
        longest = max(len(list(run)) for untried, run in itertools.groupby(is_untried) if untried)
        sentences[0] += (
            f" A change that is undone between two of those, up to {longest + 1:,} apart, is not seen."
        )
    if unseen > view.about.margin:
        size = f"of up to {unseen:.1%}" if unseen < 1 else "of any size"
        sentences.append(f"Steps {size} are not ruled out yet; a larger budget goes on from there.")
    has_result = list(distinct["rounds"] > 0)
    for end, flags in (("first", has_result), ("last", has_result[::-1])):
        if missing := flags.index(True):
            sentences.append(
                f"Nothing is known of the {end} {missing:,}, as none that was tried there ran."
            )
    return sentences


def change_sentences(view: View) -> list[str]:
    series, sentences = histories(view), []
    for cells in series[:MAX_GROUPS]:
        rows = view.tables["changes"][view.tables["changes"]["_cell"].isin(cells.index)]
        if not view.tables["levels"]["_cell"].isin(cells.index).any():
            continue
        own = [
            text
            for row in rows.sort_values("verdict", ascending=False, kind="stable")
            .head(MAX_CHANGES)
            .to_dict("records")
            for text in _change(view, cells, row)
        ]
        more = len(rows) - MAX_CHANGES
        own += [f"{count(more, 'more change')} in changes.csv."] * (more > 0)
        where = view.label(cells.iloc[0], view.group_axes)
        own = (own or [f"No change in {view.word(view.headline.name)} is confirmed."]) + _left_open(
            view, cells
        )
        sentences += [prefixed(where, text) for text in own]
    more = len(series) - MAX_GROUPS
    return sentences + [f"{more:,} more series in changes.csv."] * (more > 0)
