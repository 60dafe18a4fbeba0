"""kernelsweep.sort"""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelsweep.backends import transfer
from kernelsweep.backends.in_process import available, built, built_for_gpu, choice
from kernelsweep.backends.load_cuda import Device
from kernelsweep.backends.targets import BACKENDS
from kernelsweep.backends.team import Team
from kernelsweep.kernels.sort.keytypes import DTYPES
from kernelsweep.kernels.sort.sorters_cpu import (
    HybridSorter,
    Keys,
    NetworkSorter,
    Sorter,
    cpu_sorter,
)
from kernelsweep.kernels.sort.sorters_cuda import CudaSorter, cuda_sorter
from kernelsweep.kernels.sort.variants import FASTEST_ON_GPU, VARIANTS, builder_of

MOST_BYTES_KEPT = 2**23  # the networks' buffers for larger arrays are freed after the call
_team = functools.cache(Team)
# By backend and dtype: `adaptive` on one thread, with nothing else between the caller and the kernel.
_direct = defaultdict[str | None, dict[np.dtype, Callable[[Keys, Keys], Keys]]](dict)


def _key_type(kind: np.dtype) -> str:
    if kind.name not in DTYPES:
        raise TypeError(f"keys must be one of {', '.join(DTYPES)}, not {kind.name}")
    return kind.name


@functools.cache
def _cpu_sorter(variant: str, backend: str, kind: np.dtype) -> Sorter:
    dtype, builder = _key_type(kind), builder_of(variant, backend)
    available(backend)
    return cpu_sorter(variant, built(builder, backend, dtype=dtype) if builder else None, dtype)


@functools.cache
def _gpu_sorter(variant: str, kind: np.dtype, gpu: int) -> CudaSorter:
    dtype, builder = _key_type(kind), builder_of(variant, "cuda")
    folder = built_for_gpu(builder, gpu, variant=variant, dtype=dtype) if builder else None
    return cuda_sorter(Device(), folder)


def _require_one_dimension(shape: tuple[int, ...]) -> None:
    if len(shape) != 1:
        raise ValueError(f"keys must have one dimension, not the shape {shape}")


def _sort_on_gpu(keys: Any, variant: str) -> Any:
    _require_one_dimension(keys.shape)
    device = Device()
    sorter, result = (
        _gpu_sorter(variant, keys.dtype, device.number),
        device.empty(len(keys), keys.dtype),
    )
    if len(keys):
        sorter.sort(result, device.cupy.ascontiguousarray(keys))
    return result


def _sort_through_gpu(keys: Keys, variant: str) -> Keys:
    device, kind = Device(), keys.dtype.newbyteorder("=")
    sorter = _gpu_sorter(variant, kind, device.number)
    theirs, result = device.empty(len(keys), kind), np.empty(len(keys), kind)

    def send(part: slice) -> None:
        with transfer.sent(device, keys[part], theirs[part]):
            device.wait()

    transfer.in_parts(device, len(keys), kind.itemsize, send)
    if len(keys):
        sorter.sort(theirs)
    transfer.in_parts(
        device, len(keys), kind.itemsize, lambda p: transfer.fetch(device, theirs[p], result[p])
    )
    return result


def _sort_any(keys: Any, variant: str | None, given_backend: str | None, threads: int) -> Any:
    if threads < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    backend = choice("backend", transfer.backend_for(keys, given_backend), BACKENDS)
    fastest = FASTEST_ON_GPU if backend == "cuda" else "adaptive"
    variant = choice("variant", variant or fastest, VARIANTS)
    if backend == "cuda":
        available(backend)
    if transfer.is_on_gpu(keys):
        with transfer.borrowed(keys) as own:
            return _sort_on_gpu(own, variant)
    given = np.asarray(keys)
    _require_one_dimension(given.shape)
    if backend == "cuda":
        return _sort_through_gpu(given, variant)
    sorter = _cpu_sorter(variant, backend, given.dtype)
    result = given.astype(given.dtype.newbyteorder("="), order="C")
    if variant == "adaptive" and isinstance(sorter, HybridSorter):
        _direct[given_backend][result.dtype] = sorter.sort_into
    if len(result) > 1:
        sorter(result, _team(threads))
    if isinstance(sorter, NetworkSorter) and result.nbytes > MOST_BYTES_KEPT:
        sorter.release()
    return result


def sort(
    keys: Any, variant: str | None = None, backend: str | None = None, threads: int = 1
) -> Any:
    """A sorted copy of a one-dimensional array, with NaNs last, on the host or the GPU as `keys` is.

    By default it is sorted where it lies, by the fastest variant.
    """
    is_plain = type(keys) is np.ndarray and keys.ndim == threads == 1
    if is_plain and variant in (None, "adaptive") and (direct := _direct[backend].get(keys.dtype)):
        if keys.strides[0] == keys.itemsize:
            return direct(keys, np.empty(len(keys), keys.dtype))
        return direct(copy := keys.copy(), copy)
    return _sort_any(keys, variant, backend, threads)
