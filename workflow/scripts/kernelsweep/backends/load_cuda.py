"""Load a built cubin onto the GPU with CuPy, and move arrays. Nothing is compiled."""

from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike, NDArray

CUBIN = "kernel.cubin"


class Device:
    """The current GPU."""

    def __init__(self) -> None:
        import cupy  # an optional dependency, which builders must not need

        self.cupy = cupy

    def kernels(self, folder: Path, *names: str) -> dict[str, Any]:
        """Kernels by name, each called as kernel((blocks,), (threads,), arguments)."""
        module = self.cupy.RawModule(path=str(folder / CUBIN))
        return {name: module.get_function(name) for name in names}

    def allow_shared_memory(self, kernel: Any, size_bytes: int) -> None:
        if size_bytes > 48 * 1024:  # what a kernel gets without asking
            kernel.max_dynamic_shared_size_bytes = size_bytes

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Any:
        return self.cupy.empty(shape, dtype)

    def upload(self, array: NDArray[Any]) -> Any:
        return self.cupy.asarray(array)

    def multiprocessors(self) -> int:
        return self.cupy.cuda.Device().attributes["MultiProcessorCount"]

    def synchronize(self) -> None:
        self.cupy.cuda.Device().synchronize()
