"""How a command's cell is started."""

import shutil
from pathlib import Path
from typing import Any

from kernelsweep.backends.shell import SetupFailed, bash, environment_after
from kernelsweep.measure.rounds import CannotStart, Program


def program(task: dict[str, Any], builds: dict[str, Path], scratch: Path) -> Program:
    options = task["options"]
    try:
        environment = environment_after(options["setup"], task["environment"])
    except SetupFailed as reason:
        raise CannotStart(str(reason)) from None
    folder = Path(options["folder"])
    if "kernel" in builds:
        # A copy of its own, so that what it writes reaches no other cell and no later run.
        folder = shutil.copytree(builds["kernel"] / "tree", scratch, symlinks=True)
    return Program(
        options["words"] or bash(options["script"]),
        environment,
        task["threads"],
        task["ranks"],
        folder,
    )
