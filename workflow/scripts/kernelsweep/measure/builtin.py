"""How a built-in suite's cell is started: as `python -m kernelsweep.measure`."""

import json
from pathlib import Path
from typing import Any

from kernelsweep.measure import isolation
from kernelsweep.measure.rounds import OWN_OUTPUT_BYTES, Program


def program(task: dict[str, Any], builds: dict[str, Path], _scratch: Path) -> Program:
    folders = json.dumps({role: str(folder) for role, folder in builds.items()})
    command = [
        *isolation.own_module("kernelsweep.measure"),
        task["sampler"],
        folders,
        json.dumps(task["options"]),
    ]
    return Program(
        command,
        isolation.own_environment() | task["environment"],
        task["threads"],
        task["ranks"],
        None,
        task["pinned"],
        OWN_OUTPUT_BYTES,
    )
