"""Measure a group. Its attempt goes to the store, and the job's output is a receipt for it."""

import sys
import tempfile
from pathlib import Path

from kernelsweep.layout import SCRATCH, request_of
from kernelsweep.measure.group import measure_group
from kernelsweep.measure.referee import Progress
from kernelsweep.model.requests import MeasureRequest, Receipt
from kernelsweep.records import load_record, save_record


def measure(
    request: MeasureRequest,
    results: Path,
    job: str,
    try_number: str = "1",
    progress: Progress = lambda *_: None,
) -> None:
    attempt = request.answer
    if not attempt:
        (results / SCRATCH).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(
            dir=results / SCRATCH, ignore_cleanup_errors=True
        ) as scratch:
            path, saw_a_kill = measure_group(request, results, Path(scratch), progress)
        if saw_a_kill and request.resources and try_number == "1":  # the next gets more memory
            sys.exit("a sample was killed, most likely as it ran out of memory")
        attempt = str(path.relative_to(results))
    save_record(results / job, Receipt(attempt))


def main(results: Path, job: str, try_number: str = "1") -> None:
    measure(load_record(MeasureRequest, results / request_of(job)), results, job, try_number)
