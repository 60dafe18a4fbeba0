"""The build job. A failed build is a result too: the receipt says why, and its cells fail."""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kernelsweep.backends.artefact import RECORD
from kernelsweep.files import read_json, temporary_name, write_json
from kernelsweep.layout import BUILDS
from kernelsweep.logs.attempt import exit_failure
from kernelsweep.measure import isolation, process

TIMEOUT_S = 3600


def is_built(key: str) -> bool:
    return (BUILDS / key / RECORD).exists()


def _build(key: str, order: dict[str, Any]) -> str | None:
    partial = temporary_name(BUILDS / key)
    partial.mkdir(parents=True)
    try:
        # In a process of its own, as a compiler can crash.
        command = [
            sys.executable,
            "-P",
            "-m",
            "kernelsweep.backends",
            json.dumps(order),
            str(partial),
        ]
        finished = process.run(command, isolation.untuned_environment(), TIMEOUT_S)
        if failure := exit_failure(asdict(finished), TIMEOUT_S):
            return f"the build failed: {failure}"
        if not is_built(key):  # else a duplicate job was quicker, and its build may be in use
            shutil.rmtree(BUILDS / key, ignore_errors=True)
            partial.rename(BUILDS / key)
        return None
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def main(request_file: str, receipt: str) -> None:
    outcomes = {key: _build(key, order) for key, order in read_json(request_file).items()}
    write_json(Path(receipt), {key: failure for key, failure in outcomes.items() if failure})
