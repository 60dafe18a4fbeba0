"""Take the caller's arrays to a GPU: those that lie there as they are, others through pinned memory."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kernelsweep.backends.load_cuda import Device

PART_BYTES = 2**23
MOST_THREADS = 8  # one copies to pinned memory at a fraction of the bus's speed
_DLPACK_ON_GPU = (2, 13)  # kDLCUDA and kDLCUDAManaged in dlpack.h


def is_on_gpu(array: Any) -> bool:
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] in _DLPACK_ON_GPU
    return hasattr(array, "__cuda_array_interface__")


def backend_for(array: Any, backend: str | None) -> str:
    """By default, the one where the array lies."""
    if not is_on_gpu(array):
        return "native" if backend is None else str(backend).lower()
    if backend is not None and str(backend).lower() != "cuda":
        raise ValueError(f"the array is on a GPU, and the backend is {backend!r}; leave that out")
    return "cuda"


def as_cupy(array: Any) -> Any:
    """The same memory. Both protocols make the current stream wait for the work that fills it."""
    cupy = Device().cupy
    if isinstance(array, cupy.ndarray):
        return array
    return cupy.from_dlpack(array) if hasattr(array, "__dlpack__") else cupy.asarray(array)


@contextlib.contextmanager
def borrowed(array: Any) -> Iterator[Any]:
    """As a CuPy array, with its GPU as the current one."""
    own = as_cupy(array)
    with own.device:
        yield own
        if own is not array:  # its library knows nothing of our stream, and may reuse the memory
            Device().wait()


@functools.cache
def _streams(device: int) -> list[Any]:
    """Kept, since CuPy pools memory by stream."""
    count = min(MOST_THREADS, max(2, len(os.sched_getaffinity(0))))
    return [Device().cupy.cuda.Stream(non_blocking=True) for _ in range(count)]


def in_parts(device: Device, count: int, item_bytes: int, work: Callable[[slice], object]) -> None:
    """Several at once, each in a thread and on a stream of its own, so that copies run beside kernels."""
    size = max(1, PART_BYTES // item_bytes)
    parts = [slice(start, min(count, start + size)) for start in range(0, count, size)]
    if len(parts) < 2:
        for part in parts:
            work(part)
        return
    from concurrent.futures import ThreadPoolExecutor  # which a first call need not wait for

    streams = _streams(device.number)[: len(parts)]

    def share(number: int) -> None:
        with device.cupy.cuda.Device(device.number), streams[number]:
            for part in parts[number :: len(streams)]:
                work(part)

    device.wait()
    with ThreadPoolExecutor(len(streams)) as pool:
        list(pool.map(share, range(len(streams))))


@contextlib.contextmanager
def sent(device: Device, source: NDArray[Any], destination: Any) -> Iterator[Any]:
    """Starts the copy. Wait for the stream within the block, as the pinned memory is then used again."""
    staged = _staging(device, destination.shape, destination.dtype)
    staged[...] = source
    destination.set(staged)
    yield destination


def fetch(device: Device, source: Any, destination: NDArray[Any]) -> None:
    """Waits for the stream."""
    destination[...] = source.get(out=_staging(device, source.shape, source.dtype))


def _staging(device: Device, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    return device.pinned(int(np.prod(shape)), dtype).reshape(shape)
