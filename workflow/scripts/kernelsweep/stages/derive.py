"""Parsing, tables and report in one process: for `kernelsweep report`, and after a job has failed."""

from collections.abc import Mapping
from pathlib import Path

from kernelsweep.analysis.export import write_csv
from kernelsweep.analysis.tables import aggregate
from kernelsweep.layout import REPORT, TABLES, stamp_of
from kernelsweep.model.failure import Failure
from kernelsweep.model.requests import ReportRequest
from kernelsweep.plan.jobs import Plan
from kernelsweep.stages.parse import parse
from kernelsweep.stages.render import render


def derive(plan: Plan, results: Path, failures: Mapping[str, Failure]) -> None:
    """`failures` says why receipts are missing."""
    for job in (TABLES, REPORT):  # so that the next run makes them again
        (results / stamp_of(job)).unlink(missing_ok=True)
    report = plan.derived[REPORT]
    assert isinstance(report, ReportRequest)
    parsed = [parse(plan.derived[job], results, failures) for job in report.parsed]
    tables = aggregate(parsed, report.command, report.as_stored, report.planned, report.heading)
    write_csv(tables, results)
    render(tables, results)
