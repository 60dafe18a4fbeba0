"""Compare the plan with the store: which measurements are still missing?"""

import contextlib
from dataclasses import dataclass
from typing import Any

from kernelsweep.analysis.verdicts import LOOKS, is_finished
from kernelsweep.files import read_json
from kernelsweep.layout import FIGURES, OUTCOME, REPORT, SUMMARY, TABLE_NAMES, TABLES
from kernelsweep.pipeline.attempts import Attempts, ParsedAttempt
from kernelsweep.pipeline.parse import Plan, state_of
from kernelsweep.pipeline.plan import Job

OUTPUTS = [*(TABLES / f"{name}.csv" for name in TABLE_NAMES), FIGURES, REPORT, SUMMARY]


@dataclass(frozen=True)
class Backlog:
    jobs: list[Job]
    is_current: bool  # the tables and the report show all that is in the store


def _needs_measuring(attempt: ParsedAttempt | None, request: dict[str, Any]) -> bool:
    if attempt is None or any(cell.failure for cell in attempt.cells):
        return True
    if request["budget_s"] <= attempt.header["budget_s"] or all(
        cell.skipped for cell in attempt.cells
    ):
        return False
    cells = attempt.cells_for([cell["axes"] for cell in request["cells"]])
    last_look = max(
        (look for look in LOOKS if look <= max(cell.rounds for cell in cells)), default=0
    )
    return not is_finished(cells, last_look, request["margin"])


def find_backlog(plan: Plan, remeasured: set[str], may_write: bool) -> Backlog:
    attempts = Attempts(plan.parser_key, may_write)
    jobs, counted = [], []
    for benchmark in plan.benchmarks:
        for job in (job for group in benchmark.groups for job in group.jobs):
            attempt = attempts.latest(job.request, job.reading)
            if benchmark.about.name in remeasured or _needs_measuring(attempt, job.request):
                jobs.append(job)
            counted.append(attempt.path if attempt else None)
    is_current = False
    with contextlib.suppress(OSError, ValueError):
        is_current = read_json(OUTCOME)["state"] == state_of(plan, attempts, counted)
    return Backlog(jobs, is_current and all(path.exists() for path in OUTPUTS))
