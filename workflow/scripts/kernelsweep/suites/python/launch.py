"""How a cell of the `python` suite is started, and how it is traced."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelsweep.measure import builtin
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.observed import Accesses
from kernelsweep.model.sample import Program


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    options: Any = dict(cell.options)
    inputs = {path: os.path.abspath(path) for path in options.pop("inputs")}
    del options["file_digest"], options["inputs_digest"]
    # The job's cells share a folder, so nothing that was compiled outlives the job.
    options["folder"] = str(scratch.parent.resolve() / "python")

    def started(**more: object) -> Program:
        own = builtin.program(replace(cell, options=options | more), builds, scratch)
        return replace(own, inputs=inputs, setup=Accesses())

    reads = {**options["cell"], "backend": cell.backend == "cuda", "threads": None}
    return replace(started(), unprofiled=started(task="trace"), reads=repr(reads))
