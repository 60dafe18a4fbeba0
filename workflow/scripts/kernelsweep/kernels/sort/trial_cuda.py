"""Check and time the launch shapes of a sort."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.kernels.sort.sorters_cuda import CudaSorter, cuda_sorter
from kernelsweep.model.failure import WrongAnswer

REPEATS = 3
ARRAYS = 12  # twice as many as are alive at once


def _keys(dtype: str) -> tuple[Any, Any]:
    """Random keys, far more than the cache holds; and Zipf keys, which take other paths."""
    device, key = Device(), KeyType(dtype)
    size = min(4 * device.attribute("L2CacheSize"), device.free_bytes() // ARRAYS)
    count = 1 << (size // key.bytes).bit_length() - 1
    chance = np.random.default_rng(1)
    keys = chance.integers(-key.top, key.top, count, f"int{key.bits}").astype(dtype)
    ranks = (count ** chance.random(count // 4)).astype(int)
    return device.upload(keys), device.upload(keys[ranks - 1])


def timer(folder: Path) -> Callable[[Path], float]:
    device = Device()
    uniform, zipf = ((keys, device.cupy.sort(keys)) for keys in _keys(read_facts(folder)["dtype"]))

    def checked_seconds(sorter: CudaSorter, keys: Any, expected: Any) -> float:
        result = keys.copy()
        taken = device.seconds(functools.partial(sorter.sort, result))
        if not device.cupy.array_equal(result, expected):
            raise WrongAnswer("the keys differ from cupy.sort's")
        return taken

    def seconds(shape: Path) -> float:
        sorter = cuda_sorter(device, shape)
        checked_seconds(sorter, *zipf)
        return min(checked_seconds(sorter, *uniform) for _ in range(REPEATS))

    return seconds
