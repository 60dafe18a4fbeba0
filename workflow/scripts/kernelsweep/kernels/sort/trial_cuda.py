"""Check and time the launch shapes of a sort."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.kernels.sort.sorters_cuda import cuda_sorter
from kernelsweep.model.failure import WrongAnswer

REPEATS = 3
ARRAYS = 12  # twice as many as are alive at once


def _keys(dtype: str) -> tuple[Any, Any]:
    """Far more than the cache holds, where a sort's time matters; and the same in order."""
    device, key = Device(), KeyType(dtype)
    size = min(4 * device.attribute("L2CacheSize"), device.free_bytes() // ARRAYS)
    count = 1 << (size // key.bytes).bit_length() - 1
    whole = np.random.default_rng(1).integers(-key.top, key.top, count, f"int{key.bits}")
    keys = device.upload(whole.astype(dtype))
    return keys, device.cupy.sort(keys)


def timer(folder: Path) -> Callable[[Path], float]:
    device, (keys, expected) = Device(), _keys(read_facts(folder)["dtype"])

    def seconds(shape: Path) -> float:
        sorter, times = cuda_sorter(device, shape), []
        for _ in range(REPEATS):
            result = keys.copy()
            times.append(device.seconds(functools.partial(sorter.sort, result)))
            if not device.cupy.array_equal(result, expected):
                raise WrongAnswer("the keys differ from cupy.sort's")
        return min(times)

    return seconds
