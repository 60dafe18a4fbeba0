"""Write the report, the summary and the outcome."""

from pathlib import Path

from kernelsweep.analysis.tables import Tables
from kernelsweep.layout import GATE, OUTCOME, request_of
from kernelsweep.model.requests import ReportRequest
from kernelsweep.model.results import Outcome
from kernelsweep.records import load_record, save_record
from kernelsweep.report.findings import failed_cells, findings
from kernelsweep.report.gate import failed_verdicts
from kernelsweep.report.page import write_report
from kernelsweep.report.summary import terminal_summary, write_markdown
from kernelsweep.report.view import views
from kernelsweep.stages.stamps import leave_stamp
from kernelsweep.stages.tables import tables_of


def render(tables: Tables, results: Path) -> None:
    with_results_first = sorted(views(tables), key=lambda view: not view.metrics)
    found = [(view, findings(view, tables.as_stored)) for view in with_results_first]
    cells, verdicts = failed_cells(with_results_first), failed_verdicts(with_results_first)
    (results / GATE).unlink(missing_ok=True)  # it passed on the last outcome
    write_report(tables, found, verdicts, results)
    write_markdown(tables, found, cells + verdicts, results)
    summary = terminal_summary(tables, found, cells, verdicts, results)
    save_record(results / OUTCOME, Outcome(summary, bool(cells or verdicts)))


def main(results: Path, job: str) -> None:
    request = load_record(ReportRequest, results / request_of(job))
    render(tables_of(request, results), results)  # the CSV files lack types, and users edit them
    leave_stamp(job, request, results)
