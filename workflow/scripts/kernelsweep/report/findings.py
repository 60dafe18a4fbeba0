"""What else there is to say of a benchmark, after its answer."""

from kernelsweep.analysis.tables import NOT_REACHED
from kernelsweep.report import losses, scaling
from kernelsweep.report.roofline import roofline_sentences
from kernelsweep.report.verdicts import across_platforms, verdict_findings
from kernelsweep.report.view import Finding, View, alike_but_for_numbers, hardware_name
from kernelsweep.wording import count


def _origin(view: View) -> list[Finding]:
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
    return [Finding(f"As stored: measured {' to '.join(times)} UTC on {places[0]}{others}.", "")]


def findings(view: View, told: int | None, as_stored: bool) -> list[Finding]:
    """The answer has `told` of one cell."""
    found = []
    if view.metrics:
        found += across_platforms(view)
        if not (view.about.find or view.compares_unequal_work):
            found += verdict_findings(view, told)
        if lacking := len(view.measured) - len(view.medians):
            name = view.word(view.headline.name)
            found.append(Finding(f"{count(lacking, 'cell')} with other metrics, and no {name}."))
        found += map(Finding, roofline_sentences(view))
        found += [Finding(text, "phases") for text in losses.time_sentences(view)]
        regions = scaling.scaling_sentences(view) or scaling.region_sentences(view)
        found += [Finding(text, "regions") for text in regions + scaling.rank_sentences(view)]
    for doubt in () if as_stored else view.cells["unobserved"].dropna().unique():
        text = f"This will be measured again by every run, since {doubt}. List what it reads under `inputs`."
        found.append(Finding(text, ""))
    skipped = view.cells[
        (view.cells["status"] == "skipped") & (view.cells["reason"] != NOT_REACHED)
    ]
    for alike in sorted(alike_but_for_numbers(skipped, "reason"), key=len, reverse=True)[:3]:
        first = ", the first" * (alike["reason"].nunique() > 1)
        why = alike["reason"].iloc[0].rstrip(".")
        found.append(Finding(f"{count(len(alike), 'cell')} skipped{first}: {why}.", "skipped"))
    found += [Finding(note, "") for note in view.about.notes]
    return found + (_origin(view) if as_stored else [])
