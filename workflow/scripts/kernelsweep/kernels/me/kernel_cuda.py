"""Launch a matrix element that was built for the GPU."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelsweep.backends import transfer
from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.me.physics import standard_model

Array = NDArray[np.float64]
TABLE = "table.bin"
NONE_REFUSED = 2**64 - 1
# Batch and Shape in driver.cu.
_BATCH = np.dtype(
    [
        ("parameters", float, len(standard_model.PARAMETERS)),
        ("alpha_s", float),
        ("has_couplings", np.int64),
        ("count", np.int64),
    ]
)
_SHAPE = np.dtype([(name, np.uint32) for name in ("events", "steps", "chunks", "rows", "result")])


class CudaKernel:
    """The `launch` methods take arrays on the device, use the current stream, and do not wait."""

    def __init__(self, folder: Path) -> None:
        self.device = Device()
        self.facts = facts = read_facts(folder)
        self._kernels = self.device.kernels(
            folder, "matrix_element", "phase_space", "random_numbers"
        )
        self._kernel, self._shared = self._kernels["matrix_element"], facts["shared_bytes"]
        self.device.allow_shared_memory(self._kernel, self._shared)
        self._blocks = self.device.resident_blocks(self._kernel, facts["block"], self._shared)
        self._table = self.device.upload(np.fromfile(folder / TABLE, np.uint8))
        self._shape = np.array(tuple(facts["launch"][name] for name in _SHAPE.names or ()), _SHAPE)
        self._unread = self.device.empty(1, np.uint64)
        self.device.wait()  # other streams will read the table

    def launch_random_numbers(self, random: Any, seed: int) -> None:
        self.device.stream(self._kernels["random_numbers"], random.size, random, np.uint64(seed))

    def launch_phase_space(self, random: Any, momenta: Any) -> None:
        self.device.stream(self._kernels["phase_space"], len(random), random, momenta)

    def launch(
        self, momenta: Any, alpha_s: Any, parameters: Array, results: Any, first_refused: Any = None
    ) -> None:
        """`alpha_s` is a float, or has one for each event. `first_refused` is lowered to that event."""
        is_one, count = isinstance(alpha_s, float), len(momenta)
        batch = np.array((parameters, alpha_s if is_one else 0, not is_one, count), _BATCH)
        blocks = min(self._blocks, -(-count // self.facts["launch"]["events"]))
        arguments = (
            momenta,
            momenta if is_one else alpha_s,
            batch,
            results,
            self._unread if first_refused is None else first_refused,
            self._table,
            self._shape,
            self.device.empty(blocks * self.facts["scratch_bytes_per_block"], np.uint8),
        )
        self._kernel((blocks,), (self.facts["block"],), arguments, shared_mem=self._shared)

    def on_device(self, momenta: Any, alpha_s: Any, parameters: Array) -> tuple[Any, int | None]:
        """The results, and the first event that has none. Waits for the stream."""
        results, first = self.device.empty(len(momenta), float), self.device.empty(1, np.uint64)
        if not len(momenta):
            return results, None
        first.data.memset_async(0xFF, 8)
        self.launch(momenta, alpha_s, parameters, results, first)
        refused = int(first.get()[0])
        return results, None if refused == NONE_REFUSED else refused

    def __call__(
        self, momenta: np.ndarray, alpha_s: np.ndarray, parameters: Array, out: Array | None = None
    ) -> Array:
        """Arrays on the host, of any type and strides."""
        device, results = self.device, np.empty(len(momenta)) if out is None else out

        def compute(part: slice) -> None:
            with contextlib.ExitStack() as copies:

                def sent(array: np.ndarray) -> Any:
                    theirs = device.empty(array.shape, float)
                    return copies.enter_context(transfer.sent(device, array, theirs))

                coupling = sent(alpha_s[part]) if alpha_s.size > 1 else float(alpha_s.item())
                values = device.empty(len(results[part]), float)
                self.launch(sent(momenta[part]), coupling, parameters, values)
                transfer.fetch(device, values, results[part])

        transfer.in_parts(device, len(momenta), 32 * momenta.shape[1], compute)
        return results
