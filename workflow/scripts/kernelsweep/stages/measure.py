"""Measure a group, or several in turn. Each attempt goes to the store, and gets a receipt."""

import sys
import tempfile
from pathlib import Path

from kernelsweep.files import write_json
from kernelsweep.layout import SCRATCH, SHARED_JOBS, log_of, request_of
from kernelsweep.measure.group import measure_group
from kernelsweep.measure.referee import Progress
from kernelsweep.model.requests import BatchRequest, MeasureRequest, Receipt
from kernelsweep.records import load_record, save_record


def measure(
    request: MeasureRequest,
    results: Path,
    job: str,
    try_number: str = "1",
    progress: Progress = lambda *_: None,
) -> bool:
    """False if it is left to the next try, which gets more memory."""
    attempt = request.answer
    if not attempt:
        (results / SCRATCH).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(
            dir=results / SCRATCH, ignore_cleanup_errors=True
        ) as scratch:
            path, saw_a_kill = measure_group(request, results, Path(scratch), progress)
        if saw_a_kill and request.resources and try_number == "1":
            return False
        attempt = str(path.relative_to(results))
    save_record(results / job, Receipt(attempt))
    return True


def _measure(results: Path, job: str, try_number: str) -> bool:
    return measure(load_record(MeasureRequest, results / request_of(job)), results, job, try_number)


def _measure_batch(results: Path, job: str, try_number: str) -> bool:
    members = load_record(BatchRequest, results / request_of(job)).members
    logs = {one: results / log_of(one) for one in members if not (results / one).exists()}
    is_whole = True
    # A group that was begun goes last, as it may be what ended the job before.
    for member in sorted(logs, key=lambda one: logs[one].exists() and logs[one].stat().st_mtime):
        logs[member].parent.mkdir(parents=True, exist_ok=True)
        logs[member].write_text(f"Its messages are in {log_of(job)}\n")
        is_whole &= _measure(results, member, try_number)
    if is_whole:
        write_json(results / job, members)
    return is_whole


def main(results: Path, job: str, try_number: str = "1") -> None:
    run = _measure_batch if job.startswith(f"{SHARED_JOBS}/") else _measure
    if not run(results, job, try_number):
        sys.exit("a sample was killed, most likely as it ran out of memory")
