"""Gather all parsed results into the CSV files."""

from pathlib import Path

from kernelsweep.analysis.export import write_csv
from kernelsweep.analysis.tables import Tables, aggregate
from kernelsweep.layout import request_of
from kernelsweep.model.requests import ReportRequest
from kernelsweep.model.results import Parsed
from kernelsweep.records import load_record
from kernelsweep.stages.stamps import leave_stamp


def tables_of(request: ReportRequest, results: Path) -> Tables:
    parsed = [load_record(Parsed, results / name) for name in request.parsed]
    return aggregate(parsed, request.command, request.as_stored, request.planned, request.heading)


def main(results: Path, job: str) -> None:
    request = load_record(ReportRequest, results / request_of(job))
    write_csv(tables_of(request, results), results)
    leave_stamp(job, request, results)
