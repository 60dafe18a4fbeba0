"""How a cell is started under Nsight Compute."""

import importlib
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelsweep.measure.rounds import OWN_OUTPUT_BYTES, CannotStart, Program

MOST_LAUNCHES = 200  # ncu replays each one many times


def program(task: dict[str, Any], builds: dict[str, Path], scratch: Path) -> Program:
    options = dict(task["options"])
    inner = importlib.import_module(options.pop("profiled_launcher")).program(
        task | {"options": options}, builds, scratch
    )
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
    return replace(inner, command=[ncu, *flags, *inner.command], kept_bytes=OWN_OUTPUT_BYTES)
