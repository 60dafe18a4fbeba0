"""Make a build in its folder. A failed build is a result too: its folder says why."""

import contextlib
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.artefact import OUTPUT, is_intact
from kernelsweep.backends.shapes import needs_trials
from kernelsweep.backends.targets import target_for
from kernelsweep.files import digest, locked
from kernelsweep.measure import isolation, process
from kernelsweep.model.build import PlannedBuild
from kernelsweep.model.failure import CannotStart, Cause, Failure, Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.sample import Finished
from kernelsweep.readers.reading import exit_failure, last_words
from kernelsweep.records import load_if_whole, save_record
from kernelsweep.store.keys import processor_key

TIMEOUT_S = 6 * 3600
_AT_ONCE = 128  # each holds a lock, and so an open file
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


def _why_it_failed(finished: Finished) -> str | None:
    if not (crash := exit_failure(finished, TIMEOUT_S)):
        return None
    # Status 1 is how our own code reports an error, so its words say it all.
    return (finished.exit == 1 and last_words(finished)) or crash.reason


def _make(builds: Mapping[Path, PlannedBuild], untuned: bool) -> None:
    for folder, planned in builds.items():
        for replaced in folder.parent.glob(f"{folder.stem}.*"):
            if int(replaced.suffix[1:]) <= int(folder.suffix[1:] or 0):
                shutil.rmtree(replaced, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)
        save_record(folder / "planned.json", planned)
    command = [*isolation.own_module("kernelsweep.backends"), *map(str, builds)]
    whole = process.run(command, isolation.own_environment(untuned), TIMEOUT_S)
    statuses = dict(re.findall(r"^(\S+) (-?\d+)$", whole.stdout, re.MULTILINE))
    for folder in builds:
        own = whole
        if folder.name in statuses:
            said = (folder / OUTPUT).read_text(errors="replace")
            own = replace(
                whole, exit=int(statuses[folder.name]), timed_out=False, stdout="", stderr=said
            )
        if detail := _why_it_failed(own):
            save_record(folder / _FAILURE, Failure(Cause.BUILD, f"the build failed: {detail}"))


def build(builds: Mapping[Path, PlannedBuild]) -> None:
    """Those that are not there, side by side. Each is made in place, as a program can hold its own path."""
    missing = sorted(folder for folder in builds if not is_intact(folder))
    for first in range(0, len(missing), _AT_ONCE):
        with contextlib.ExitStack() as locks:
            for folder in (some := missing[first : first + _AT_ONCE]):
                locks.enter_context(locked(folder.parent / ".locks" / folder.name))
            some = [f for f in some if not is_intact(f)]  # or a duplicate of this job was quicker
            for is_ours in {bool(builds[folder].target) for folder in some}:
                _make({f: builds[f] for f in some if bool(builds[f].target) == is_ours}, is_ours)


def choose_shapes(folders: Iterable[Path], hardware: Hardware) -> None:
    """In a process of its own, so that this one holds nothing on the GPU. Raises CannotStart."""
    if untried := [str(folder) for folder in folders if needs_trials(folder, hardware.gpu)]:
        command = [*isolation.own_module("kernelsweep.backends.shapes"), *untried]
        if detail := _why_it_failed(process.run(command, isolation.own_environment(), TIMEOUT_S)):
            raise CannotStart(f"the trial of its launch shapes failed: {detail}")
