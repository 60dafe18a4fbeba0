"""Each benchmark's answer: one sentence, and the few values that its picture shows."""

from dataclasses import dataclass

import pandas as pd

from kernelsweep.report import losses, scaling, terms
from kernelsweep.report.changes import change_sentences
from kernelsweep.report.findings import findings
from kernelsweep.report.kernels import by_kernel, is_a_profile, slowest_kernels
from kernelsweep.report.overview import overview
from kernelsweep.report.races import race_sentences
from kernelsweep.report.tables import Table
from kernelsweep.report.two_sets import two_sets
from kernelsweep.report.view import Bars, Finding, View
from kernelsweep.report.winners import who_wins

MAX_BARS = 5


@dataclass(frozen=True)
class Answered:
    view: View
    lead: Finding
    findings: list[Finding]  # the rest
    table: Table | None = None
    bars: Bars | None = None


def _bars_of(view: View, cells: pd.Index, marked: int | None, axes: list[str]) -> Bars:
    """The best, with the marked one's baseline, or else the first."""
    values = view.medians.reindex(cells).dropna()
    best = values.sort_values(ascending=view.headline.better != "higher").index
    compared = view.headline_comparisons
    baselines = [view.baseline_of(compared.loc[marked])] if marked in compared.index else []
    first = values.index.intersection([*(baselines or values.index[:1]), marked])
    kept = list(dict.fromkeys([*first, *best]))
    shown = values[values.index.isin(kept[:MAX_BARS])]
    labels = [view.values(view.cells.loc[cell], axes) for cell in shown.index]
    return Bars(labels, list(shown), view.headline.unit, [cell == marked for cell in shown.index])


def _largest(values: pd.Series, unit: str) -> Bars:
    top = values.nlargest(MAX_BARS)
    return Bars(list(top.index), list(top), unit, [True] + [False] * (len(top) - 1))


def _of_single_cells(view: View) -> tuple[Finding, Bars | None]:
    medians, name = view.medians, view.word(view.headline.name)
    if is_a_profile(view):
        totals = by_kernel(view)
        return slowest_kernels(totals), _largest(totals["seconds"], "s")
    low, high = medians.idxmin(), medians.idxmax()
    if len(medians) == 1:
        where = view.where(view.cells.loc[low])
        sentence = f"at {where}, " * bool(where) + f"{name} is {view.value(low)}"
        return Finding(sentence, cell=low), losses.stage_bars(view, low)
    least, most = (f"{view.value(c)} ({view.where(view.cells.loc[c])})" for c in (low, high))
    top = medians.nlargest(MAX_BARS)
    top.index = [view.values(view.cells.loc[cell]) for cell in top.index]
    sentence = f"in {len(medians):,} results, {name} runs from {least} to {most}"
    return Finding(sentence, cell=high), _largest(top, view.headline.unit)


def _lead(view: View) -> tuple[Finding, list[str], Bars | None]:
    """With further sentences of the same kind."""
    if view.about.find:
        tell = race_sentences if view.about.find == "best" else change_sentences
        first, *rest = tell(view) or [f"nothing can be ranked by {view.headline.name}."]
        ranked = view.tables["best"]
        own = ranked.loc[ranked["_group"].isin(ranked["_group"][:1]), "_cell"]
        bars = _bars_of(view, pd.Index(own), own.iloc[0], view.compared) if len(own) else None
        return Finding(first, is_bad=any(view.tables["changes"]["verdict"] == "slower")), rest, bars
    if view.compares_counts and (scaled := scaling.how_it_scales(view)):
        lead, bars, rest = scaled, scaling.efficiency_bars(view, scaled.cell), []
    elif winner := who_wins(view):
        group = view.cells.index[view.cells["_group"] == view.cells.loc[winner.cell, "_group"]]
        lead, bars = winner, _bars_of(view, group, winner.cell, view.compared)
        if rest := two_sets(view):
            return winner._replace(text=rest[0]), rest[1:], bars
    else:
        (lead, bars), rest = _of_single_cells(view), []
    further = scaling.worst_region(view, lead.cell)
    if len(view.medians) == 1 or len(view.headline_comparisons):
        further = further or losses.next_stage(view, lead.cell)
    text = f"{lead.text}; {further}." if further else f"{lead.text}."
    return lead._replace(text=text), rest, scaling.region_bars(view, lead.cell) or bars


def _capitalised(lead: Finding) -> Finding:
    """Only our own words: a user's name keeps its case."""
    backends = (f"{meaning} (" for meaning in terms.BACKENDS.values())
    ours = lead.text.startswith(
        ("at ", "in ", "of ", "no clear ", "nothing ", "while ", "noise floor", *backends)
    )
    return lead._replace(text=lead.text[0].upper() + lead.text[1:]) if ours else lead


def answer(view: View, as_stored: bool = False) -> Answered:
    if not view.metrics:
        found = findings(view, None, as_stored)
        lead = next((one for one in found if one.evidence == "skipped"), None)
        return Answered(
            view,
            lead or Finding("No cell has a result.", "failed"),
            [f for f in found if f != lead],
        )
    lead, rest, bars = _lead(view)
    found = [*map(Finding, rest), *findings(view, lead.cell, as_stored)]
    return Answered(view, _capitalised(lead), list(map(_capitalised, found)), overview(view), bars)
