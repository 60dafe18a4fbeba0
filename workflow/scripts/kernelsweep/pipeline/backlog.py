"""Compare the plan with the store: which builds and measurements are still missing?"""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from kernelsweep.analysis.verdicts import LOOKS, is_finished
from kernelsweep.backends.artefact import is_built
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.code import Code
from kernelsweep.files import digest, read_json
from kernelsweep.layout import BUILDS, FIGURES, OUTCOME, REPORT, TABLE_NAMES, TABLES
from kernelsweep.pipeline.attempts import Attempts, ParsedAttempt
from kernelsweep.pipeline.parse import Plan, state_of
from kernelsweep.pipeline.plan import PlannedGroup, Planner

OUTPUTS = [*(TABLES / f"{name}.csv" for name in TABLE_NAMES), FIGURES, REPORT]


@dataclass
class Backlog:
    plan: Plan
    groups: list[PlannedGroup] = field(default_factory=list)
    builds: dict[str, dict[str, Any]] = field(default_factory=dict)  # the order for each key
    warnings: list[str] = field(default_factory=list)
    is_current: bool = False  # nothing to measure, and the tables and the report show it all


def _needs_measuring(attempt: ParsedAttempt | None, request: dict[str, Any]) -> bool:
    if attempt is None or any(cell.failure for cell in attempt.cells):
        return True
    if request["budget_s"] <= attempt.header["budget_s"]:
        return False
    cells = attempt.cells_for([cell["axes"] for cell in request["cells"]])
    last_look = max(
        (look for look in LOOKS if look <= max(cell.rounds for cell in cells)), default=0
    )
    return not all(cell.skipped for cell in cells) and not is_finished(
        cells, last_look, request["margin"]
    )


def find_backlog(
    benchmarks: list[Benchmark], planner: Planner, code: Code, force: bool, may_write: bool
) -> Backlog:
    parser_key = digest(*map(code.folder_key, ("logs/", "measure/store", "pipeline/attempts")))
    plan = Plan(
        [planner.plan(benchmark) for benchmark in benchmarks], code.folder_key(), parser_key, {}
    )
    attempts = Attempts(parser_key, may_write)
    backlog = Backlog(plan, warnings=attempts.warnings)
    sources = []
    for benchmark, planned in zip(benchmarks, plan.benchmarks, strict=True):
        for group in planned.groups:
            attempt = attempts.latest(group.folder, planned.reading) if group.folder else None
            sources.append(attempt.path if attempt else None)
            if not group.request:
                continue
            if force or benchmark.remeasure or _needs_measuring(attempt, group.request):
                backlog.groups.append(group)
                keys = (key for cell in group.request["cells"] for key in cell["builds"].values())
                backlog.builds |= {
                    key: planner.builds[key] for key in keys if not is_built(BUILDS / key)
                }
    if not backlog.groups and all(path.exists() for path in OUTPUTS):
        with contextlib.suppress(OSError, ValueError):
            backlog.is_current = read_json(OUTCOME)["state"] == state_of(plan, sources)
    return backlog
