"""How a sampler is started: as `python -m kernelsweep.measure`."""

import json
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.measure import isolation
from kernelsweep.measure.rounds import OWN_OUTPUT_BYTES
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.sample import Program


def program(cell: PlannedCell, builds: Mapping[str, Path], _scratch: Path) -> Program:
    folders = json.dumps({role: str(folder) for role, folder in builds.items()})
    command = [
        *isolation.own_module("kernelsweep.measure"),
        str(cell.sampler),
        folders,
        json.dumps(cell.options),
    ]
    return Program(
        command,
        {**isolation.own_environment(), **cell.environment},
        cell.threads,
        cell.ranks,
        None,
        cell.pinned,
        OWN_OUTPUT_BYTES,
    )
