"""The report job."""

import pickle
from pathlib import Path

from kernelsweep.files import write_json
from kernelsweep.layout import OUTCOME
from kernelsweep.report.findings import has_failed, terminal_summary
from kernelsweep.report.page import write_report


def main(tables_file: str) -> None:
    state, tables = pickle.loads(Path(tables_file).read_bytes())
    write_report(tables)
    outcome = {"state": state, "summary": terminal_summary(tables), "failed": has_failed(tables)}
    write_json(OUTCOME, outcome)
