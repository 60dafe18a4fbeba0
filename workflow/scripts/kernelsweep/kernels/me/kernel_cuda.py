"""Launch a matrix element that was built for the GPU."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device

Array = NDArray[np.float64]
TABLE = "table.bin"
THREADS_PER_MULTIPROCESSOR = 512


class CudaKernel:
    """The `launch` methods take arrays on the device, and return without waiting."""

    def __init__(self, folder: Path) -> None:
        self.device = Device()
        self.facts = read_facts(folder)
        self._kernels = self.device.kernels(
            folder, "matrix_element", "phase_space", "random_numbers"
        )
        self.device.allow_shared_memory(
            self._kernels["matrix_element"], self.facts["dynamic_shared_bytes"]
        )
        self._table = self.device.upload(np.fromfile(folder / TABLE, np.uint8))
        per_multiprocessor = max(1, THREADS_PER_MULTIPROCESSOR // self.facts["block"])
        self._blocks = per_multiprocessor * self.device.multiprocessors()
        self._scratch = self.device.empty(
            self._blocks * self.facts["scratch_bytes_per_block"], np.uint8
        )

    def launch_random_numbers(self, random: Any, seed: int) -> None:
        self.device.stream(self._kernels["random_numbers"], random.size, random, np.uint64(seed))

    def launch_phase_space(self, random: Any, momenta: Any) -> None:
        self.device.stream(self._kernels["phase_space"], len(random), random, momenta)

    def launch(self, momenta: Any, alpha_s: Any, parameters: Any, results: Any) -> None:
        counts = np.int64(alpha_s.size > 1), np.int64(len(momenta))
        arguments = (momenta, alpha_s, parameters, results, *counts, self._table, self._scratch)
        shared = self.facts["dynamic_shared_bytes"]
        self._kernels["matrix_element"](
            (self._blocks,), (self.facts["block"],), arguments, shared_mem=shared
        )

    def __call__(
        self, momenta: Array, alpha_s: Array, parameters: Array, out: Array | None = None
    ) -> Array:
        results = self.device.upload(np.full(len(momenta), np.nan))  # so that a missed event shows
        self.launch(
            self.device.upload(momenta),
            self.device.upload(alpha_s),
            self.device.upload(parameters),
            results,
        )
        return results.get(out=out)
