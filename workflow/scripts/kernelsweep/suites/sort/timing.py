"""Time a sort on fresh keys and check each result, whichever backend sorts."""

from collections.abc import Callable
from ctypes import c_int64
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelsweep.backends.load_cpu import NativeLibrary
from kernelsweep.kernels.sort.keytypes import DISTRIBUTIONS
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.model.sample import Timings

Keys = NDArray[Any]
MOST_KEYS_FOR_REFERENCE = 2**24  # beyond, numpy.sort would take longer than a GPU's whole sample


class KeyTools:
    def __init__(self, folder: Path) -> None:
        library = NativeLibrary(folder)
        self._generate, self._inspect = (
            library.function(name, *[c_int64] * 4) for name in ("generate", "inspect")
        )

    def generate(self, keys: Keys, distribution: str, seed: int) -> None:
        self._generate(keys.ctypes.data, len(keys), DISTRIBUTIONS.index(distribution), seed)

    def inspect(self, keys: Keys) -> list[int]:
        """A hash that ignores the keys' order, and the number of neighbours out of order."""
        result = np.empty(2, np.uint64)
        self._inspect(keys.ctypes.data, len(keys), result.ctypes.data, 0)
        return result.tolist()


def time_sorts(
    timed: Callable[[Keys], dict[str, float]],
    keys: Keys,
    tools: KeyTools,
    seed: int,
    variant: str,
    distribution: str,
    repeats: int,
) -> Timings:
    """`timed` sorts its argument in place, and returns the seconds of each phase. One more sort warms up."""
    with_reference = variant != "numpy" and len(keys) <= MOST_KEYS_FOR_REFERENCE
    measured = []
    for repeat in range(1 + repeats):
        tools.generate(keys, distribution, seed << 16 | repeat)
        before, _ = tools.inspect(keys)
        expected = np.sort(keys) if with_reference and not repeat else None
        metrics = timed(keys)
        after, disorder = tools.inspect(keys)
        if disorder:
            raise WrongAnswer("the keys are not in order")
        if after != before:
            raise WrongAnswer("the sorted keys are not the ones that went in")
        if expected is not None and not np.array_equal(keys, expected):
            raise WrongAnswer("the keys differ from numpy.sort's")
        measured.append(metrics | {"throughput": len(keys) / metrics["sorting"]})
    check = "order and a hash of the keys"
    return Timings(f"numpy.sort, {check}" if with_reference else check, measured[1:])
