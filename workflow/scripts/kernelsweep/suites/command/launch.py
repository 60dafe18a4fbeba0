"""How a command's cell is started."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelsweep.backends.shell import SetupFailed, bash, environment_after
from kernelsweep.backends.tools import words_in
from kernelsweep.measure.executables import is_executable
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.failure import CannotStart
from kernelsweep.model.sample import Program


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    options: Any = cell.options
    try:
        environment = environment_after(options["setup"], cell.environment)
    except SetupFailed as reason:
        raise CannotStart(str(reason)) from None
    folder, is_a_copy = Path(options["folder"]), "kernel" in builds
    if is_a_copy:  # of its own, so that what it writes reaches no other cell and no later run
        folder = shutil.copytree(builds["kernel"] / "tree", scratch, symlinks=True)
        files = [path for path in folder.rglob("*") if not path.is_symlink()]
    else:
        files = [folder / word for word in words_in(options["script"])]
    return Program(
        options["words"] or bash(options["script"]),
        environment,
        cell.threads,
        cell.ranks,
        folder,
        executables=list(filter(is_executable, files)),
        is_a_copy=is_a_copy,
    )
