"""Take the results folder for one run."""

import contextlib
import fcntl
import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from kernelsweep.campaign.config import ConfigError
from kernelsweep.files import digest
from kernelsweep.layout import CODE, GATE, LOCKS, SCRATCH, request_of, stamp_of
from kernelsweep.model.requests import DerivedRequest
from kernelsweep.plan.jobs import Plan
from kernelsweep.records import save_record
from kernelsweep.stages.stamps import is_stamped
from kernelsweep.store.attempts import NewerFormat
from kernelsweep.wording import disk_problem

KEPT_DAYS = 7  # copies of the code, and what killed jobs left behind
_held: list[TextIO] = []  # the kernel frees the lock however this process ends


class FolderInUse(Exception):
    """The message names the other run."""


@contextlib.contextmanager
def clear_errors() -> Iterator[None]:
    """End with one line, and no traceback."""
    try:
        yield
    except ConfigError as error:
        sys.exit(f"Configuration error in {error}")
    except (FolderInUse, NewerFormat) as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Stopped: {disk_problem(error)}.")


def home_mark(results: Path) -> Path:
    """Exists if the results were measured at this path on this host, and are no copy."""
    return results / LOCKS / digest(platform.node(), str(results.resolve()))


def claim(results: Path, measures: bool = False) -> None:
    """In place of Snakemake's lock, which outlives `kill -9`. It also tries the disk."""
    (results / LOCKS).mkdir(parents=True, exist_ok=True)
    lock = (results / LOCKS / "run").open("a+")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        holder = Path(lock.name).read_text().strip()
        raise FolderInUse(
            f"Another run is using this folder ({holder}). Wait for it to end, or stop it."
        ) from None
    except OSError:  # some cluster file systems are mounted without locks
        pass
    _held.append(lock)
    for old in (*results.glob(f"{CODE}/*/"), *results.glob(f"{SCRATCH}/*/")):
        if old.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
            shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryFile(dir=results, buffering=0) as trial:
        trial.write(b"room")
    if measures:
        home_mark(results).touch()
    lock.truncate(0)
    print(f"process {os.getpid()} on {platform.node()}", file=lock, flush=True)


def outdated(plan: Plan, results: Path) -> list[str]:
    """The derived jobs that have to run."""
    due = set(plan.pending)
    for job, request in plan.derived.items():  # each comes after its inputs
        is_current = is_stamped(job, request, results) and (results / request_of(job)).exists()
        if not (is_current and due.isdisjoint(request.inputs)):
            due.add(job)
    return [job for job in plan.derived if job in due]


def renew(job: str, request: DerivedRequest, results: Path) -> None:
    """Make Snakemake run a derived job, by changing its input."""
    for stamp in (stamp_of(job), GATE):
        (results / stamp).unlink(missing_ok=True)
    save_record(results / request_of(job), replace(request, written=time.time()))


def _date_back(plan: Plan, results: Path) -> None:
    """Snakemake would keep an output that a clock has dated ahead, and fail on such an input."""
    with tempfile.TemporaryFile(dir=results) as fresh:  # by the file system's own clock
        past = os.fstat(fresh.fileno()).st_mtime - 1
    for job, request in plan.derived.items():
        for name in (request_of(job), *request.inputs, *request.outputs):
            if (path := results / name).exists() and path.stat().st_mtime > past:
                os.utime(path, (past, past))


def prepare(plan: Plan, results: Path) -> None:
    for file, receipt in plan.to_write.items():
        save_record(results / file, receipt)
    if jobs := outdated(plan, results):
        _date_back(plan, results)
    for job in jobs:
        renew(job, plan.derived[job], results)
