"""Call a matrix element that was built for the CPU."""

import threading
from ctypes import c_int64, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kernelsweep.backends.load_cpu import NativeLibrary
from kernelsweep.backends.placement import aligned_empty

Array = NDArray[np.float64]


class CpuKernel:
    """Arrays are contiguous. Any number of threads may call at once."""

    def __init__(self, folder: Path) -> None:
        library = NativeLibrary(folder)
        self.facts = library.facts
        arguments = (c_void_p, c_void_p, c_int64, c_void_p, c_void_p, c_int64, c_void_p)
        self._matrix_element = library.function("matrix_element", *arguments)
        self._phase_space = library.function("phase_space", c_void_p, c_void_p, c_int64)
        self._own = threading.local()

    def phase_space(self, random: Array, momenta: Array) -> None:
        self._phase_space(random.ctypes.data, momenta.ctypes.data, len(random))

    def __call__(
        self, momenta: Array, alpha_s: Array, parameters: Array, out: Array | None = None
    ) -> Array:
        """`alpha_s` holds one value, or one per event."""
        results = np.empty(len(momenta)) if out is None else out
        if not hasattr(self._own, "workspace"):
            self._own.workspace = aligned_empty(
                self.facts["bytes_per_event"] * self.facts["lanes"], np.uint8
            )
        self._matrix_element(
            momenta.ctypes.data,
            alpha_s.ctypes.data,
            int(alpha_s.size > 1),
            parameters.ctypes.data,
            results.ctypes.data,
            len(momenta),
            self._own.workspace.ctypes.data,
        )
        return results
