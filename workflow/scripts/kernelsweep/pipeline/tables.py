"""The tables job."""

import pickle
from pathlib import Path

from kernelsweep.analysis.export import write_csv
from kernelsweep.analysis.tables import aggregate
from kernelsweep.layout import OUTCOME


def main(parsed_file: str, tables_file: str) -> None:
    OUTCOME.unlink(missing_ok=True)
    parsed = pickle.loads(Path(parsed_file).read_bytes())
    tables = aggregate(parsed.benchmarks, parsed.warnings)
    write_csv(tables)
    Path(tables_file).write_bytes(pickle.dumps((parsed.state, tables)))
