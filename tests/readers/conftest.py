from pathlib import Path

import pytest

from kernelsweep.analysis.tables import aggregate
from kernelsweep.campaign.imports import ImportSettings, resolve
from kernelsweep.model.metric import ImportRules
from kernelsweep.readers.files import read_log
from kernelsweep.readers.imports import imported
from kernelsweep.report.summary import Summary, terminal_summary


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log"

    def read(content, **rules):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, ImportRules(**rules))

    return read


class Imported:
    def __init__(self, parsed):
        self._tables = aggregate([parsed])
        self.text = terminal_summary(Summary.of(self._tables), Path("results"))

    def rows(self, table, *columns, **wanted):
        rows = self._tables.frames[table].to_dict("records")
        return [tuple(row[c] for c in columns) for row in rows if wanted.items() <= row.items()]


@pytest.fixture
def bring(tmp_path, monkeypatch):
    """Imports these files, given by name, with these settings."""
    monkeypatch.chdir(tmp_path)

    def bring(files, **settings):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        source = resolve("logs", ImportSettings(files=list(files), **settings))
        return Imported(imported(source, [read_log(tmp_path / n, source.rules) for n in files]))

    return bring
