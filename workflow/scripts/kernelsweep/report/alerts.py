"""What a reader must see first: what fails the gate, other failures, doubts, and files left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from kernelsweep.model.failure import Cause
from kernelsweep.report.gate import failed_verdicts
from kernelsweep.report.view import Finding, View, alike_but_for_numbers
from kernelsweep.wording import count

MAX_OF_A_BENCHMARK = 3


class Alert(NamedTuple):
    benchmark: str
    finding: Finding


@dataclass(frozen=True)
class Alerts:
    gate: list[Alert]  # any of these fails the run
    failed: list[Alert]  # in imported logs and searches
    doubts: list[Alert]
    warnings: list[Alert]
    is_retried: bool  # whether the next run measures failed groups again

    @property
    def by_kind(self) -> list[list[Alert]]:
        return [self.gate, self.failed, self.doubts, self.warnings]


def _failing_the_gate(view: View) -> pd.DataFrame:
    """No rerun can mend a log. A search expects failures, but for a wrong answer or no result at all."""
    failed = view.cells[(view.cells["status"] == "failed") & view.about.paired]
    if not view.about.find:
        return failed
    has_no_result = ~failed["_group"].isin(view.measured["_group"])
    return failed[has_no_result | (failed["cause"] == Cause.WRONG_ANSWER)]


def _gate(view: View) -> Iterator[Finding]:
    for alike in alike_but_for_numbers(_failing_the_gate(view), "reason"):
        is_many = len(alike) > MAX_OF_A_BENCHMARK
        more = f" and {len(alike) - 1:,} more" * is_many
        for cell in alike.head(1 if is_many else None).to_dict("records"):
            where = f"{view.name} {view.label(cell)}".rstrip()
            yield Finding(f"FAILED {where}{more}: {cell['reason']}", "failed")
    for where, why, number in failed_verdicts(view):
        yield Finding(f"FAILED {view.name} {where}".rstrip() + f": {why}", cell=number)


def _failed(view: View) -> Iterator[Finding]:
    failed = view.cells[view.cells["status"] == "failed"].drop(_failing_the_gate(view).index)
    kinds = alike_but_for_numbers(failed, "reason")
    for alike in kinds[:MAX_OF_A_BENCHMARK]:
        cell = alike.iloc[0]
        where = view.label(cell) if view.about.paired else cell["source"]
        which = f"{count(len(alike), 'cell')} failed{', the first' * (len(alike) > 1)}"
        yield Finding(
            f"In {view.name}, {which} at {where}: {cell['reason'].rstrip('.!')}.", "failed"
        )
    if more := sum(map(len, kinds[MAX_OF_A_BENCHMARK:])):
        yield Finding(f"In {view.name}, {count(more, 'more cell')} failed in other ways.", "failed")


def _doubts(view: View) -> Iterator[Finding]:
    doubted = view.measured.dropna(subset="doubt").drop_duplicates("_group")
    kinds = alike_but_for_numbers(doubted, "doubt")
    for alike in kinds[:MAX_OF_A_BENCHMARK]:
        cell, more = alike.iloc[0], len(alike) - 1
        where = f" at {where}" if (where := view.where(cell, view.group_axes)) else ""
        where += f" and {count(more, 'other group')}" * bool(more)
        yield Finding(f"Doubtful in {view.name}{where}: {cell['doubt']}.", cell=alike.index[0])
    if (more := len(kinds) - MAX_OF_A_BENCHMARK) > 0:
        yield Finding(f"Doubtful in {view.name}: {count(more, 'more reason')} in cells.csv.", "")


def alerts(views: list[View], warnings: list[str]) -> Alerts:
    gate, failed, doubts = (
        [Alert(view.name, finding) for view in views for finding in find(view)]
        for find in (_gate, _failed, _doubts)
    )
    is_retried = any(
        not (view.about.find and view.metrics) and len(_failing_the_gate(view)) for view in views
    )
    return Alerts(gate, failed, doubts, [Alert("", Finding(w, "")) for w in warnings], is_retried)
