"""The report job."""

import pickle
from pathlib import Path

from kernelsweep.files import write_json
from kernelsweep.layout import OUTCOME
from kernelsweep.report.findings import failures, terminal_summary
from kernelsweep.report.page import write_report
from kernelsweep.report.view import views


def main(tables_file: str) -> None:
    state, tables = pickle.loads(Path(tables_file).read_bytes())
    all_views = list(views(tables))
    write_report(tables, all_views)
    summary, failed = terminal_summary(all_views), bool(failures(all_views))
    write_json(OUTCOME, {"state": state, "summary": summary, "failed": failed})
