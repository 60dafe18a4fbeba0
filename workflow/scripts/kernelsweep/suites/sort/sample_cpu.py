"""One sample of a sort on a CPU."""

import time
from collections.abc import Callable
from ctypes import c_int64
from pathlib import Path

import numpy as np

from kernelsweep.backends.load_cpu import NativeLibrary, aligned_empty
from kernelsweep.measure.sample import Timings
from kernelsweep.suites.sort.timing import Keys, time_sorts


def fused_sorter(folder: Path, count: int) -> Callable[[Keys], None]:
    """A function that sorts this many contiguous keys in place."""
    library = NativeLibrary(folder)
    function = library.function("sort", c_int64, c_int64, c_int64)
    log2n = (max(count, library.facts["fewest_keys"]) - 1).bit_length()
    scratch = aligned_empty(2**log2n, np.int32)

    def sort(keys: Keys) -> None:
        if count == len(scratch):
            function(keys.ctypes.data, scratch.ctypes.data, log2n)
        else:
            padded = np.full(len(scratch), np.iinfo(np.int32).max, np.int32)
            padded[:count] = keys
            function(padded.ctypes.data, scratch.ctypes.data, log2n)
            keys[:] = padded[:count]

    return sort


def sample(builds: dict[str, Path], seed: int, variant: str, log2n: int) -> Timings:
    sort = np.ndarray.sort if variant == "numpy" else fused_sorter(builds["kernel"], 2**log2n)

    def timed(keys: Keys) -> dict[str, float]:
        start = time.perf_counter()
        sort(keys)
        seconds = time.perf_counter() - start
        return {"total": seconds, "transfer": 0.0, "sorting": seconds}

    return time_sorts(timed, seed, log2n, variant)
