"""Parse one benchmark or import."""

from collections.abc import Mapping
from pathlib import Path

from kernelsweep.files import read_json
from kernelsweep.layout import request_of
from kernelsweep.model.failure import Failure
from kernelsweep.model.requests import DerivedRequest, ImportRequest, ParseRequest
from kernelsweep.model.results import Parsed
from kernelsweep.parsing.benchmark import parse_benchmark
from kernelsweep.parsing.logs import parse_import
from kernelsweep.records import save_record, typed
from kernelsweep.stages.stamps import leave_stamp


def parse(request: DerivedRequest, results: Path, failures: Mapping[str, Failure]) -> Parsed:
    """`failures` says why receipts are missing."""
    if isinstance(request, ImportRequest):
        return parse_import(request, results)
    assert isinstance(request, ParseRequest)
    return parse_benchmark(request, results, failures)


def main(results: Path, job: str) -> None:
    data = read_json(results / request_of(job))
    request = typed(ImportRequest if "source" in data else ParseRequest, data)
    save_record(results / job, parse(request, results, {}))
    leave_stamp(job, request, results)
