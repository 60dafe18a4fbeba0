"""`kernelsweep compare`: plan, measure and judge one campaign in this process, without Snakemake."""

import contextlib
import functools
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import as_typed, load_configuration
from kernelsweep.dag.folder import claim, clear_errors, prepare
from kernelsweep.layout import REPORT
from kernelsweep.model.requests import MeasureRequest, ReportRequest
from kernelsweep.model.results import Outcome
from kernelsweep.plan.code import Code
from kernelsweep.plan.groups import find_sources
from kernelsweep.plan.jobs import Plan, Planner
from kernelsweep.stages.measure import measure
from kernelsweep.wording import count, printable


def _show(line: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def _progress(job: str, budget_s: float, rounds: int, spent_s: float) -> None:
    _show(f"{job}{count(rounds, 'round')}, {spent_s:.0f} of at most {budget_s:g} s")


def _outcome(plan: Plan, results: Path, is_kept: bool) -> Outcome:
    # pandas and matplotlib are slow to import, and their threads should not run beside a sample.
    from kernelsweep.analysis.tables import aggregate
    from kernelsweep.report.summary import Summary, answer_lines
    from kernelsweep.stages.parse import parse

    report = plan.derived[REPORT]
    assert isinstance(report, ReportRequest)
    summary = Summary.of(
        aggregate([parse(plan.derived[job], results, {}) for job in report.parsed])
    )
    lines = [*summary.alert_lines, *answer_lines(summary.answers[0])]
    if is_kept:
        from kernelsweep.stages.derive import derive

        derive(plan, results, {})
        lines.append(f"Report: {results / REPORT}")
    return Outcome("\n".join(map(printable, lines)), bool(summary.alerts.gate))


def run_at_once(campaign: Mapping[str, object], kept_in: Path | None) -> Outcome:
    with clear_errors(), contextlib.ExitStack() as stack:
        results = kept_in or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(_show, "")
        configuration = load_configuration([], as_typed(campaign), results)
        find_sources(benchmarks := expand(configuration))
        claim(results, measures=True)
        planner = Planner(configuration, benchmarks, Code(), command="kernelsweep compare")
        prepare(plan := planner.plan(planner.probes(uses_conda=False).of), results)
        for number, job in enumerate(plan.pending, 1):
            request = plan.keyed[job]
            assert isinstance(request, MeasureRequest)
            title = f"Group {number} of {len(plan.pending)}: " * (len(plan.pending) > 1)
            progress = functools.partial(_progress, title, request.goal.budget_s)
            measure(replace(request, is_kept=bool(kept_in)), results, job, progress=progress)
        return _outcome(plan, results, bool(kept_in))
