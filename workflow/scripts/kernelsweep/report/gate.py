"""The verdicts that fail a run. A gate passes only on what it has seen to be no slower."""

from collections.abc import Iterator
from typing import Any

from kernelsweep.analysis.verdicts import Obstacle
from kernelsweep.report.verdicts import ASK, verdict_sentence
from kernelsweep.report.view import View

_BLIND = "[fail_on cannot pass without a verdict]"


def _is_no_slower(row: Any, view: View) -> bool:
    """Whether even the worse end of its interval lies within the margin."""
    margin, better = view.about.margin, row["better"]
    return {"lower": row["high"] <= 1 + margin, "higher": row["low"] >= 1 - margin}.get(
        better, False
    )


def _why_it_fails(row: Any, view: View) -> str | None:
    fail_on, verdict = view.about.fail_on, row["verdict"]
    if verdict in fail_on:
        return f"[fail_on: {verdict}]"
    if fail_on and verdict == "inconclusive" and not _is_no_slower(row, view):
        return _BLIND
    if row["obstacle"] == Obstacle.DIRECTION and row["metric"] == view.headline.name:
        return "[that measures nothing again]"
    return None


def failed_verdicts(view: View) -> Iterator[tuple[str, str, int | None]]:
    """Where, why, and the cell if it has a result."""
    rows = view.watched_comparisons
    for row in rows[rows["verdict"].isin(("slower", "inconclusive"))].to_dict("records"):
        if why := _why_it_fails(row, view):
            yield (
                view.label(row, view.group_axes),
                f"{verdict_sentence(row, view)} {why}",
                row["_cell"],
            )
    if (
        view.about.find
        and view.metrics
        and view.tables["best"].empty
        and view.tables["levels"].empty
    ):
        yield "", f"nothing can be ranked by {view.headline.name}; {ASK}", None
    if not view.about.fail_on:
        return
    for cell in view.cells[view.cells["status"] == "skipped"].to_dict("records"):
        yield view.label(cell), f"it was skipped: {cell['reason']} {_BLIND}", None
    if rows.empty and (view.cells["status"] == "ok").all():
        yield (
            "",
            f"no metric was compared. Give one a `better`, or name a `headline` {_BLIND}",
            None,
        )
