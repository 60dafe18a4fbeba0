"""How a command's cell is started."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelsweep.backends.shell import SetupFailed, after_setup, bash
from kernelsweep.measure.executables import is_executable
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.failure import CannotStart
from kernelsweep.model.sample import Program


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    options: Any = cell.options
    try:
        environment, setup = after_setup(options["setup"], cell.environment)
    except SetupFailed as reason:
        raise CannotStart(str(reason)) from None
    origin = builds["kernel"] / "tree" if "kernel" in builds else None
    if origin:  # a copy of its own, so that what it writes reaches no other sample
        found = (
            path for path in origin.rglob("*") if is_executable(path) and not path.is_symlink()
        )
        folder, executables = scratch, [scratch / path.relative_to(origin) for path in found]
    else:
        folder, words = Path(options["folder"]), set(re.findall(r"[\w./+-]+", options["script"]))
        executables = [folder / word for word in words if is_executable(folder / word)]
    return Program(
        options["words"] or bash(options["script"]),
        environment,
        cell.threads,
        cell.ranks,
        folder,
        executables=executables,
        origin=origin,
        inputs={name: os.path.abspath(path) for name, path in options.get("inputs", {}).items()},
        files=options.get("files", {}),
        prepare=bash(options["prepare"]) if "prepare" in options else (),
        cleanup=bash(options["cleanup"]) if "cleanup" in options else (),
        warmup=options.get("warmup", 0),
        setup=setup,
    )
