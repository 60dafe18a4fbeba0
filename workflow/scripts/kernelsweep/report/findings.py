"""The campaign's answers, each with the part of the report that shows it."""

from collections import Counter
from typing import NamedTuple

from kernelsweep.report import losses
from kernelsweep.report.verdicts import verdict_sentence, verdict_sentences
from kernelsweep.report.view import View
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


def findings(view: View) -> list[Finding]:
    found = []
    if view.metrics:
        verdicts = [] if view.compares_unequal_work else verdict_sentences(view)
        found += [Finding(text, "results") for text in verdicts + _across_platforms(view)]
        found += [Finding(text, "phases") for text in losses.time_sentences(view)]
        found += [
            Finding(text, "regions")
            for text in losses.scaling_sentences(view) or losses.region_sentences(view)
        ]
        found += [Finding(text, "results") for text in _doubts(view)]
    skipped = Counter(view.cells.loc[view.cells["status"] == "skipped", "reason"])
    found += [
        Finding(f"{count(n, 'cell')} skipped: {why.rstrip('.')}.", "skipped")
        for why, n in skipped.most_common(3)
    ]
    if failed := int((view.cells["status"] == "failed").sum()):
        found.append(Finding(f"{count(failed, 'cell')} failed.", "failed"))
    return found


def failures(views: list[View]) -> list[str]:
    """What makes the run exit with an error. A crash in an imported log does not: no rerun can mend it."""
    found = []
    for view in (view for view in views if view.about.paired):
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
