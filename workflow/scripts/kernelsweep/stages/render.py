"""Write the report, the summary and the outcome."""

from pathlib import Path

from kernelsweep.analysis.tables import Tables
from kernelsweep.layout import GATE, OUTCOME, request_of
from kernelsweep.model.requests import ReportRequest
from kernelsweep.model.results import Outcome
from kernelsweep.records import load_record, save_record
from kernelsweep.report.page import write_report
from kernelsweep.report.summary import Summary, terminal_summary, write_markdown
from kernelsweep.stages.stamps import leave_stamp
from kernelsweep.stages.tables import tables_of


def render(tables: Tables, results: Path) -> None:
    summary = Summary.of(tables)
    (results / GATE).unlink(missing_ok=True)  # it passed on the last outcome
    write_report(summary, results)
    write_markdown(summary, results)
    outcome = Outcome(terminal_summary(summary, results), bool(summary.alerts.gate))
    save_record(results / OUTCOME, outcome)


def main(results: Path, job: str) -> None:
    request = load_record(ReportRequest, results / request_of(job))
    render(tables_of(request, results), results)  # the CSV files lack types, and users edit them
    leave_stamp(job, request, results)
