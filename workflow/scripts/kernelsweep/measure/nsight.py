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
    # By default ncu would lower the clocks, and so profile another machine than the one that was timed.
    flags = f"--csv --page details --target-processes all --clock-control none --launch-count {MOST_LAUNCHES}"
    return replace(
        inner,
        command=[ncu, *flags.split(), *inner.command],
        environment={**inner.environment, "LC_ALL": "C.UTF-8"},  # or its 1.234 may mean 1234
        kept_bytes=OWN_OUTPUT_BYTES,
        unprofiled=inner,
    )
