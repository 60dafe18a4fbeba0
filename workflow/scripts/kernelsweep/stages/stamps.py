"""Whether a job's outputs, where they have fixed paths, are those that its request asks for.

Snakemake notices a newer input, but not one that was swapped for an older one, nor an emptied
output. So a request is written anew whenever its stamp does not match, and it is the job's input.
"""

from pathlib import Path

from kernelsweep.layout import stamp_of
from kernelsweep.model.requests import DerivedRequest, Stamp
from kernelsweep.records import load_if_whole, save_record


def _stamp(request: DerivedRequest, results: Path) -> Stamp:
    paths = (results / output for output in request.outputs)
    return Stamp(request.key, [path.stat().st_size if path.exists() else None for path in paths])


def leave_stamp(job: str, request: DerivedRequest, results: Path) -> None:
    save_record(results / stamp_of(job), _stamp(request, results))


def is_stamped(job: str, request: DerivedRequest, results: Path) -> bool:
    return load_if_whole(Stamp, results / stamp_of(job)) == _stamp(request, results)
