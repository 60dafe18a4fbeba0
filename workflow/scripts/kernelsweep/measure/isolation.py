"""The CPUs and the environment that a sample runs with."""

import os
import random
from collections.abc import Mapping
from pathlib import Path

# Snakemake sets these to the whole machine, which a timed job reserves but does not use.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
# Settings of the libraries under test. They are not in the key, so they must not reach a sample.
_TUNING_PREFIXES = ("NUMBA_", "NPY_", "OMP_", "GOMP_", "KMP_", "CUPY_ACCELERATORS", "CUDA_LAUNCH_")


def untuned_environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith(_TUNING_PREFIXES)}


def sample_environment(
    base: Mapping[str, str], threads: int, own: Mapping[str, str], chance: random.Random
) -> dict[str, str]:
    # The environment's size moves the stack, and with it the timing (Mytkowicz et al., 2009).
    padding = {"KERNELSWEEP_PADDING": "x" * chance.randrange(4096)}
    return {**base, **dict.fromkeys(THREAD_VARIABLES, str(threads)), **own, **padding}


def cpus_by_preference() -> list[int]:
    """One of each core before any core's second; the last first, as CPU 0 serves most interrupts."""
    seen: dict[str, int] = {}
    ranked = []
    for cpu in sorted(os.sched_getaffinity(0), reverse=True):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        core = siblings.read_text() if siblings.exists() else str(cpu)
        seen[core] = seen.get(core, 0) + 1
        ranked.append((seen[core], -cpu))
    return [-negated for _, negated in sorted(ranked)]
