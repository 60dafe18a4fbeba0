"""Make a build in its folder. A failed build is a result too: its folder says why."""

import contextlib
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.artefact import is_intact
from kernelsweep.backends.shapes import needs_trials
from kernelsweep.backends.targets import target_for
from kernelsweep.files import digest, locked
from kernelsweep.measure import isolation, process
from kernelsweep.model.build import PlannedBuild
from kernelsweep.model.failure import CannotStart, Cause, Failure, Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.readers.reading import exit_failure, last_words
from kernelsweep.records import load_if_whole, save_record
from kernelsweep.store.keys import processor_key

TIMEOUT_S = 6 * 3600
_FAILURE = "failure.json"


def localised(folder: Path, planned: PlannedBuild, hardware: Hardware) -> tuple[Path, PlannedBuild]:
    """In a partition of mixed hardware, this node may need another build than the probed one."""
    if planned.target:
        with contextlib.suppress(Unavailable):  # then it is built as planned, for other nodes
            target = target_for(planned.target.backend, hardware)
            if target != planned.target:
                return folder.with_name(f"{folder.stem}-{digest(target)}"), replace(
                    planned, target=target
                )
    elif planned.processor_key not in (None, processor_key(hardware)):
        return folder.with_name(f"{folder.stem}-{processor_key(hardware)}"), planned
    return folder, planned


def failure_in(folder: Path) -> Failure | None:
    return load_if_whole(Failure, folder / _FAILURE)


def _failure_of(command: list[str], untuned: bool) -> str | None:
    finished = process.run(command, isolation.own_environment(untuned), TIMEOUT_S)
    if not (crash := exit_failure(finished, TIMEOUT_S)):
        return None
    # Status 1 is how our own code reports an error, so its words say it all.
    return (finished.exit == 1 and last_words(finished)) or crash.reason


def build(folder: Path, planned: PlannedBuild) -> Failure | None:
    """Does nothing if the build is there. It is made in place, as a program can hold its own path."""
    if is_intact(folder):
        return None
    with locked(folder.parent / ".locks" / folder.name):
        if is_intact(folder):  # a duplicate of this job was quicker
            return None
        shutil.rmtree(folder, ignore_errors=True)
        save_record(folder / "planned.json", planned)
        # In a process of its own, as a compiler can crash.
        command = [*isolation.own_module("kernelsweep.backends"), str(folder), folder.stem]
        if not (detail := _failure_of(command, untuned=bool(planned.target))):
            return None
        failure = Failure(Cause.BUILD, f"the build failed: {detail}")
        save_record(folder / _FAILURE, failure)
        return failure


def choose_shapes(folders: Iterable[Path], hardware: Hardware) -> None:
    """In a process of its own, so that this one holds nothing on the GPU. Raises CannotStart."""
    if untried := [str(folder) for folder in folders if needs_trials(folder, hardware.gpu)]:
        command = [*isolation.own_module("kernelsweep.backends.shapes"), *untried]
        if detail := _failure_of(command, untuned=True):
            raise CannotStart(f"the trial of its launch shapes failed: {detail}")
