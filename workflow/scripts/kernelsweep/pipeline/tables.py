"""The tables job."""

import pickle
from pathlib import Path

from kernelsweep.analysis.export import write_csv
from kernelsweep.analysis.tables import aggregate
from kernelsweep.files import write_json
from kernelsweep.layout import OUTCOME


def main(parsed_file: str, tables_file: str) -> None:
    parsed = pickle.loads(Path(parsed_file).read_bytes())
    write_json(
        OUTCOME,
        {
            "state": None,
            "on_cluster": parsed.on_cluster,
            "summary": "The report is not finished.",
            "failed": True,
        },
    )
    tables = aggregate(parsed.benchmarks, parsed.warnings, parsed.invocation)
    write_csv(tables)
    Path(tables_file).write_bytes(pickle.dumps((parsed.state, tables)))
