"""The report job."""

import pickle
from pathlib import Path

from kernelsweep.files import read_json, write_json
from kernelsweep.layout import OUTCOME
from kernelsweep.report.findings import failures, findings
from kernelsweep.report.page import write_report
from kernelsweep.report.summary import terminal_summary, write_markdown
from kernelsweep.report.view import views


def main(tables_file: str) -> None:
    state, tables = pickle.loads(Path(tables_file).read_bytes())
    with_results_first = sorted(views(tables), key=lambda view: not view.metrics)
    found = [(view, findings(view)) for view in with_results_first]
    failed = failures([view for view, _ in found])
    write_report(tables, found)
    write_markdown(tables, found, failed)
    summary = terminal_summary(tables, found, failed)
    write_json(
        OUTCOME, read_json(OUTCOME) | {"state": state, "summary": summary, "failed": bool(failed)}
    )
