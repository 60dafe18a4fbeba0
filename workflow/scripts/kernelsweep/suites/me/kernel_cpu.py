"""Call a matrix element that was built for the CPU."""

from ctypes import c_double, c_int64, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kernelsweep.backends.load_cpu import NativeFunction, aligned_empty

Array = NDArray[np.float64]


class CpuKernel:
    def __init__(self, folder: Path) -> None:
        arguments = (c_void_p, c_void_p, c_int64, c_double, c_void_p, c_int64, c_void_p)
        self._function = NativeFunction(folder, *arguments)
        self._workspace = self._function.facts["slots_per_event"] * self._function.facts["lanes"]

    def __call__(self, momenta: Array, alpha_s: Array, top_width: float) -> Array:
        """Arrays are contiguous; `alpha_s` holds one value, or one per event."""
        results = np.empty(len(momenta))
        workspace = aligned_empty(self._workspace, np.float64)  # per call, so threads can share us
        self._function.call(
            momenta.ctypes.data,
            alpha_s.ctypes.data,
            int(alpha_s.size > 1),
            top_width,
            results.ctypes.data,
            len(momenta),
            workspace.ctypes.data,
        )
        return results
