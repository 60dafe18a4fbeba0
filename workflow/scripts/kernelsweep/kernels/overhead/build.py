"""Build a threaded workload."""

import inspect
from pathlib import Path
from typing import Any

from numba import int64

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import numba_ir
from kernelsweep.kernels.overhead import qmc, synthetic
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

# The entry point, and its regions in the order of their numbers.
WORKLOADS: dict[str, tuple[Any, ...]] = {
    "imbalance": (synthetic.imbalance, synthetic.balanced, synthetic.skewed),
    "fork-join": (synthetic.fork_join, synthetic.empty, synthetic.reduction),
    "qmc": (qmc.qmc, qmc.spline_table, qmc.initialise_walkers, qmc.move_walkers),
}


def _location(region: Any) -> str:
    """The line that opens the region."""
    lines, first = inspect.getsourcelines(region.py_func)
    opening = next(i for i, line in enumerate(lines) if "prange(" in line)
    return f"{Path(inspect.getfile(region.py_func)).name}:{first + opening}"


def build(target: Target, workload: str) -> Artefact:
    entry, *regions = WORKLOADS[workload]
    artefact = compile_object(
        [numba_ir(entry, *[int64] * 5)], [entry.__name__], target, vectorise=True
    )
    return artefact.with_facts(regions={region.__name__: _location(region) for region in regions})
