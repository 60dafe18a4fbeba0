"""The environment that a sample runs with."""

import os
import random
import sys
from collections.abc import Mapping

from kernelsweep.backends.shell import THREAD_VARIABLES, users_environment
from kernelsweep.inputs.variables import CODE_FOLDER

# Settings of the libraries under test. They are not in the key, so they must not reach a sample.
_TUNING_PREFIXES = ("NUMBA_", "NPY_", "OMP_", "GOMP_", "KMP_", "CUPY_ACCELERATORS", "CUDA_LAUNCH_")


def own_module(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", name]


def own_environment(untuned: bool = True) -> dict[str, str]:
    """The environment for a child process that must import this same copy of the package."""
    kept = {
        k: v
        for k, v in users_environment().items()
        if not (untuned and k.startswith(_TUNING_PREFIXES))
    }
    return kept | {
        "PYTHONPATH": os.pathsep.join(filter(None, (CODE_FOLDER, kept.get("PYTHONPATH"))))
    }


def sample_environment(
    own: Mapping[str, str], threads: int | None, round_number: int, seed: int
) -> dict[str, str]:
    # The environment's size moves the stack, and with it the timing (Mytkowicz et al., 2009).
    ours = {
        "KERNELSWEEP_ROUND": str(round_number),
        "KERNELSWEEP_SEED": str(seed),
        "KERNELSWEEP_PADDING": "x" * random.randrange(4096),
    }
    return {**dict.fromkeys(THREAD_VARIABLES if threads else (), str(threads)), **own, **ours}
