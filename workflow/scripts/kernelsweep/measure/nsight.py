"""How a cell is started under Nsight Compute."""

import importlib
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.measure.rounds import OWN_OUTPUT_BYTES
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.failure import CannotStart
from kernelsweep.model.protocols import Launcher
from kernelsweep.model.sample import Program

MOST_LAUNCHES = 200  # ncu replays each one many times


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    options = dict(cell.options)
    launcher: Launcher = importlib.import_module(str(options.pop("profiled_launcher")))
    inner = launcher.program(replace(cell, options=options), builds, scratch)
    if not (ncu := shutil.which("ncu", path=inner.environment.get("PATH"))):
        raise CannotStart(
            "`profile` needs ncu: install Nsight Compute, or load it in the platform's `setup`"
        )
    flags = [
        "--csv",
        "--page",
        "details",
        "--target-processes",
        "all",
        "--launch-count",
        str(MOST_LAUNCHES),
    ]
    return replace(
        inner, command=[ncu, *flags, *inner.command], kept_bytes=OWN_OUTPUT_BYTES, unprofiled=inner
    )
