"""Load a built cubin onto the GPU with CuPy, and move arrays. Nothing is compiled."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

CUBIN = "kernel.cubin"
_BLOCK = 128


class Device:
    """The current GPU."""

    def __init__(self) -> None:
        import cupy  # an optional dependency, which builders must not need

        self.cupy = cupy
        self.number: int = cupy.cuda.Device().id

    def kernels(self, folder: Path, *names: str) -> dict[str, Any]:
        """Kernels by name, each called as kernel((blocks,), (threads,), arguments)."""
        module = self.cupy.RawModule(path=str(folder / CUBIN))
        return {name: module.get_function(name) for name in names}

    def stream(self, kernel: Any, count: int, *arguments: Any) -> None:
        """Launch a thread for each of `count` items. The kernel's last parameter is the count."""
        kernel((-(-count // _BLOCK),), (_BLOCK,), (*arguments, np.int64(count)))

    def destroy_context(self) -> None:
        """Free the GPU. No CuPy object may be used afterwards."""
        ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxReset_v2(0)

    def allow_shared_memory(self, kernel: Any, size_bytes: int) -> None:
        if size_bytes:  # without asking, static and dynamic together get 48 KiB
            kernel.max_dynamic_shared_size_bytes = size_bytes

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Any:
        return self.cupy.empty(shape, dtype)

    def upload(self, array: NDArray[Any]) -> Any:
        return self.cupy.asarray(array)

    def pinned(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        """An array in host memory that the GPU can reach directly."""
        return np.frombuffer(
            self.cupy.cuda.alloc_pinned_memory(count * np.dtype(dtype).itemsize), dtype, count
        )

    def free_bytes(self) -> int:
        return self.cupy.cuda.Device().mem_info[0]

    def attribute(self, name: str) -> int:
        return self.cupy.cuda.Device().attributes[name]

    def resident_blocks(self, kernel: Any, threads: int, shared_bytes: int) -> int:
        """How many the whole GPU runs at once."""
        each = self.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
            kernel.kernel.ptr, threads, shared_bytes
        )
        return max(1, each) * self.attribute("MultiProcessorCount")

    def seconds(self, work: Callable[[], object]) -> float:
        """By the GPU's own clock."""
        start, end = self.cupy.cuda.Event(), self.cupy.cuda.Event()
        start.record()
        work()
        end.record()
        end.synchronize()
        return self.cupy.cuda.get_elapsed_time(start, end) / 1000

    def wait(self) -> None:
        """For the current stream alone."""
        self.cupy.cuda.get_current_stream().synchronize()

    def synchronize(self) -> None:
        self.cupy.cuda.Device().synchronize()
