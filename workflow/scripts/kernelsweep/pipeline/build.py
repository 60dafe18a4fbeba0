"""The build job. A failed build is a result too: the receipt says why, and its cells fail."""

import shutil
from pathlib import Path

from kernelsweep.backends.artefact import is_built
from kernelsweep.files import locked, read_json, write_json
from kernelsweep.layout import BUILDS
from kernelsweep.logs.reading import exit_failure
from kernelsweep.measure import isolation, process

TIMEOUT_S = 6 * 3600


def _build(request_file: str, key: str, is_own: bool) -> str | None:
    folder = BUILDS / key
    # In its final place, since a program can hold the path that it was built in.
    with locked(BUILDS / ".locks" / key):
        if is_built(folder):  # a duplicate of this job was quicker
            return None
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        # In a process of its own, as a compiler can crash.
        command = [*isolation.own_module("kernelsweep.backends"), request_file, key, str(folder)]
        finished = process.run(command, isolation.own_environment(untuned=is_own), TIMEOUT_S)
    failure = exit_failure(vars(finished), TIMEOUT_S)
    return failure and f"the build failed: {failure.removeprefix('exit status 1: ')}"


def main(request_file: str, receipt: str) -> None:
    orders = read_json(request_file)
    outcomes = {
        key: _build(request_file, key, bool(order["target"])) for key, order in orders.items()
    }
    write_json(Path(receipt), {key: failure for key, failure in outcomes.items() if failure})
