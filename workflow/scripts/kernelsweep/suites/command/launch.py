"""How a command's cell is started."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelsweep.backends.shell import SetupFailed, bash, environment_after
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.failure import CannotStart
from kernelsweep.model.sample import Program


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    options: Any = cell.options
    try:
        environment = environment_after(options["setup"], cell.environment)
    except SetupFailed as reason:
        raise CannotStart(str(reason)) from None
    folder = Path(options["folder"])
    if "kernel" in builds:
        # A copy of its own, so that what it writes reaches no other cell and no later run.
        folder = shutil.copytree(builds["kernel"] / "tree", scratch, symlinks=True)
    return Program(
        options["words"] or bash(options["script"]),
        environment,
        cell.threads,
        cell.ranks,
        folder,
    )
