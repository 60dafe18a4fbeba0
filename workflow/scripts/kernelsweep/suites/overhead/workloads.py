"""Build a workload: parallel regions in which each thread takes a given number of steps."""

import inspect
from pathlib import Path
from typing import Any

import numba
from numba import int64, types

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import helper, numba_ir
from kernelsweep.backends.targets import Target
from kernelsweep.suites.overhead import layout
from kernelsweep.suites.overhead.layout import CHECKSUM, END, MODULUS, MULTIPLIER, RESULT, START
from kernelsweep.suites.overhead.probe import now, record

parallel = numba.njit(
    parallel=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@helper
def work(stamps: Any, thread: int, steps: int) -> None:
    stamps[thread, START] = now()
    state = thread + 1
    for _ in range(steps):
        state = state * MULTIPLIER % MODULUS
    stamps[thread, RESULT] = state
    stamps[thread, END] = now()


@parallel
def balanced(stamps: Any, steps: int) -> None:
    for thread in numba.prange(len(stamps)):
        work(stamps, int64(thread), steps // len(stamps))


@parallel
def skewed(stamps: Any, steps: int) -> None:
    """Thread t gets t + 1 shares, so T threads wait for (T - 1) / 2T of the time."""
    shares = len(stamps) * (len(stamps) + 1) // 2
    for thread in numba.prange(len(stamps)):
        work(stamps, int64(thread), steps // shares * (int64(thread) + 1))


@helper
def finish(sums: Any, stamps: Any, forked: int) -> None:
    record(sums, stamps, forked)
    for thread in range(len(stamps)):
        sums[CHECKSUM] += stamps[thread, RESULT]


def imbalance(
    stamps_address: Any, sums_address: Any, threads: int, instances: int, steps: int
) -> None:
    stamps = numba.carray(stamps_address, (threads, layout.STAMPS_PER_THREAD))
    sums = numba.carray(sums_address, (2, layout.SUMS_PER_REGION))
    for _ in range(instances):
        forked = now()
        balanced(stamps, steps)
        finish(sums[0], stamps, forked)
        forked = now()
        skewed(stamps, steps)
        finish(sums[1], stamps, forked)


WORKLOADS = {"imbalance": (imbalance, (balanced, skewed))}


def _location(region: Any) -> str:
    """The line that opens the region."""
    lines, first = inspect.getsourcelines(region.py_func)
    opening = next(i for i, line in enumerate(lines) if "prange(" in line)
    return f"{Path(inspect.getfile(region.py_func)).name}:{first + opening}"


def build(target: Target, workload: str) -> Artefact:
    function, regions = WORKLOADS[workload]
    pointer = types.CPointer(int64)
    source = numba_ir(function, pointer, pointer, int64, int64, int64)
    artefact = compile_object([source], [workload], target)
    artefact.facts["regions"] = {region.__name__: _location(region) for region in regions}
    return artefact
