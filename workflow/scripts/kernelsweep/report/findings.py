"""The campaign's answers, each with the part of the report that shows it."""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from kernelsweep.analysis.tables import NOT_REACHED
from kernelsweep.model.failure import Cause
from kernelsweep.report import losses
from kernelsweep.report.changes import change_sentences
from kernelsweep.report.races import race_sentences
from kernelsweep.report.roofline import roofline_sentences
from kernelsweep.report.two_sets import two_sets
from kernelsweep.report.verdicts import other_changes, verdict_sentence, verdict_sentences
from kernelsweep.report.view import View, hardware_name
from kernelsweep.wording import count

MAX_DOUBTS = 2


class Finding(NamedTuple):
    text: str
    evidence: str  # results, phases, regions, failed or skipped


Found = list[tuple[View, list[Finding]]]


def _doubts(view: View) -> list[str]:
    doubted = view.measured.dropna(subset="doubt").drop_duplicates("_group")
    sentences = []
    for cell in doubted.head(MAX_DOUBTS).to_dict("records"):
        where = view.label(cell, view.group_axes)
        sentences.append(f"Doubtful{f' at {where}' if where else ''}: {cell['doubt']}.")
    more = len(doubted) - MAX_DOUBTS
    return sentences + [f"{count(more, 'more group')} in doubt: see cells.csv."] * (more > 0)


def _across_platforms(view: View) -> list[str]:
    rows = view.tables["comparisons"]
    rows = rows[(rows["compare"] != view.compare) & (rows["metric"] == view.headline.name)].tail(3)
    return [
        f"{view.label(row) or view.name}: {verdict_sentence(row, view)}."
        for row in rows.to_dict("records")
    ]


def _origin(view: View) -> list[str]:
    cells = view.cells.dropna(subset="started")
    if cells.empty:
        return []
    times = dict.fromkeys(
        t[:16].replace("T", " ") for t in (cells["started"].min(), cells["started"].max())
    )
    places = [
        f"{c['host']}, {hardware_name(c)}"
        for c in cells.drop_duplicates(["host", "cpu", "gpu"]).to_dict("records")
    ]
    others = f" and {count(len(places) - 1, 'other machine')}" if len(places) > 1 else ""
    return [f"As stored: measured {' to '.join(times)} UTC on {places[0]}{others}."]


def findings(view: View, as_stored: bool = False) -> list[Finding]:
    found = [Finding(text, "results") for text in _origin(view)] if as_stored else []
    if view.metrics:
        verdicts = []
        if view.about.find:
            verdicts = (race_sentences if view.about.find == "best" else change_sentences)(view)
        elif not view.compares_unequal_work:
            verdicts = two_sets(view) or verdict_sentences(view) + other_changes(view)
        found += [Finding(text, "results") for text in verdicts + _across_platforms(view)]
        found += [Finding(text, "results") for text in roofline_sentences(view)]
        found += [Finding(text, "phases") for text in losses.time_sentences(view)]
        found += [
            Finding(text, "regions")
            for text in losses.scaling_sentences(view) or losses.region_sentences(view)
        ]
        found += [Finding(text, "regions") for text in losses.rank_sentences(view)]
        found += [Finding(text, "results") for text in _doubts(view)]
    for doubt in () if as_stored else view.cells["unobserved"].dropna().unique():
        text = f"This will be measured again by every run, since {doubt}. List what it reads under `inputs`."
        found.append(Finding(text, "results"))
    skipped = Counter(view.cells.loc[view.cells["status"] == "skipped", "reason"])
    del skipped[NOT_REACHED]
    found += [
        Finding(f"{count(n, 'cell')} skipped: {why.rstrip('.')}.", "skipped")
        for why, n in skipped.most_common(3)
    ]
    if len(failed := view.cells[view.cells["status"] == "failed"]):
        found.append(Finding(f"{count(len(failed), 'cell')} failed.", "failed"))
    # Those that were measured are listed at the end.
    for cell in failed.head(MAX_DOUBTS).to_dict("records") if view.about.find else ():
        found.append(Finding(f"{view.label(cell)} is out: {cell['reason']}", "failed"))
    for cell in () if view.about.paired else failed.head(MAX_DOUBTS).to_dict("records"):
        found.append(
            Finding(f"Failed in {cell['source']}: {cell['reason'].rstrip('.!')}.", "failed")
        )
    found += [Finding(note, "results") for note in view.about.notes]
    return found


def _failures(view: View) -> pd.DataFrame:
    """A search expects some cells not to build or run. It fails by a wrong answer, or with no result."""
    failed = view.cells[view.cells["status"] == "failed"]
    if not view.about.find:
        return failed
    has_no_result = ~failed["_group"].isin(view.measured["_group"])
    return failed[has_no_result | (failed["cause"] == Cause.WRONG_ANSWER)]


def failed_cells(views: list[View]) -> list[str]:
    """A line for each measured cell that failed. Imports are left out, as no rerun can mend a log."""
    return [
        f"FAILED {view.name} {view.label(cell)}".rstrip() + f": {cell['reason']}"
        for view in views
        if view.about.paired
        for cell in _failures(view).to_dict("records")
    ]


def is_retried(view: View) -> bool:
    return (
        view.about.paired and not (view.about.find and view.metrics) and not _failures(view).empty
    )
