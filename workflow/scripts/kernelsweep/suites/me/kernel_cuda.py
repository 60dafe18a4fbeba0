"""Launch a matrix element that was built for the GPU."""

import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device

Array = NDArray[np.float64]
TABLE = "table.bin"
BLOCKS_PER_MULTIPROCESSOR = 4


class CudaKernel:
    def __init__(self, folder: Path) -> None:
        self._device = Device()
        self._facts = read_facts(folder)
        (self._launch,) = self._device.kernels(folder, "matrix_element").values()
        self._table = self._device.upload(np.fromfile(folder / TABLE, np.uint8))
        self._blocks = BLOCKS_PER_MULTIPROCESSOR * self._device.multiprocessors()
        self._scratch = self._device.empty(self._blocks * self._facts["scratch_per_block"], float)

    def timed(self, momenta: Array, alpha_s: Array, top_width: float) -> tuple[Array, float]:
        """The matrix elements, and the seconds that they took without transfers."""
        device = self._device
        results = device.upload(np.full(len(momenta), np.nan))  # so that a missed event shows
        arguments = (
            device.upload(momenta),
            device.upload(alpha_s),
            np.int64(alpha_s.size > 1),
            np.float64(top_width),
            results,
            np.int64(len(momenta)),
            self._table,
            self._scratch,
        )
        device.synchronize()
        start = time.perf_counter()
        self._launch((self._blocks,), (self._facts["block"],), arguments)
        device.synchronize()
        seconds = time.perf_counter() - start
        return results.get(), seconds

    def __call__(self, momenta: Array, alpha_s: Array, top_width: float) -> Array:
        return self.timed(momenta, alpha_s, top_width)[0]
