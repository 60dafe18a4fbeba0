"""`kernelsweep parse`: what logs hold, as CSV on the standard output."""

import sys
from pathlib import Path

from kernelsweep.analysis.export import csv_text
from kernelsweep.analysis.tables import aggregate
from kernelsweep.campaign.imports import ImportSettings, resolve
from kernelsweep.readers.files import read_log
from kernelsweep.readers.imports import imported


def print_logs(paths: list[str]) -> bool:
    """Failed runs and unread files go to stderr. Returns whether every file was read."""
    source = resolve("", ImportSettings(files=paths))
    logs = [read_log(Path(path), source.rules) for path, *_ in source.files]
    tables = aggregate([imported(source, logs)])
    if tables.benchmarks:
        samples = csv_text(tables.frames["samples"])
        samples.to_csv(sys.stdout.buffer, index=False, errors="backslashreplace")
    for log in logs:
        for run, failure in ((run, run.failure) for run in log.runs if run.failure):
            where = ", ".join(f"{axis}={value}" for axis, value in run.axes.items())
            print(f"Failed run in {log.path} ({where}): {failure.reason}.", file=sys.stderr)
        for doubt in (run.doubt for run in log.runs if run.doubt and not run.failure):
            print(f"Doubtful run in {log.path}: {doubt}.", file=sys.stderr)
        for note in log.notes:
            print(f"In {log.path}, {note}.", file=sys.stderr)
    for warning in tables.warnings:
        print(warning, file=sys.stderr)
    return not tables.warnings
