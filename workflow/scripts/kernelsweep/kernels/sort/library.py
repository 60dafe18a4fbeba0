"""kernelsweep.sort"""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernelsweep.backends.in_process import available, built, choice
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
from kernelsweep.kernels.sort.sorters_cuda import cuda_sorter
from kernelsweep.kernels.sort.variants import DEFAULT_BLOCK, VARIANTS, builder_of

MOST_BYTES_KEPT = 2**23  # the networks' buffers for larger arrays are freed after the call
_team = functools.cache(Team)
# By backend and dtype: `adaptive` on one thread, with nothing else between the caller and the kernel.
_direct = defaultdict[str, dict[np.dtype, Callable[[Keys, Keys], Keys]]](dict)


def _sort_on_gpu(variant: str, builder: str | None, keys: Keys, _team: Team) -> None:
    dtype = keys.dtype.name
    folder = (
        built(builder, "cuda", variant=variant, dtype=dtype, block=DEFAULT_BLOCK)
        if builder
        else None
    )
    sorter = cuda_sorter(Device(), variant, folder, dtype, len(keys))
    sorter.keys.set(keys)
    sorter.sort()
    sorter.keys.get(out=keys)


@functools.cache
def _sorter(variant: str, backend: str, kind: np.dtype) -> Sorter:
    if kind.name not in DTYPES:
        raise TypeError(f"keys must be one of {', '.join(DTYPES)}, not {kind.name}")
    backend, variant = (
        choice("backend", backend, BACKENDS),
        choice("variant", variant, VARIANTS),
    )
    builder = builder_of(variant, backend)
    available(backend)
    if backend == "cuda":
        return functools.partial(_sort_on_gpu, variant, builder)
    return cpu_sorter(
        variant, built(builder, backend, dtype=kind.name) if builder else None, kind.name
    )


def _sort_any(keys: ArrayLike, variant: str | None, backend: str, threads: int) -> Keys:
    given = np.asarray(keys)
    if given.ndim != 1:
        raise ValueError(f"keys must have one dimension, not the shape {given.shape}")
    if threads < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    variant = variant or ("fused" if str(backend).lower() == "cuda" else "adaptive")
    sorter = _sorter(variant, backend, given.dtype)
    result = given.astype(given.dtype.newbyteorder("="), order="C")
    if variant == "adaptive" and isinstance(sorter, HybridSorter):
        _direct[backend][result.dtype] = sorter.sort_into
    if len(result) > 1:
        sorter(result, _team(threads))
    if isinstance(sorter, NetworkSorter) and result.nbytes > MOST_BYTES_KEPT:
        sorter.release()
    return result


def sort(keys: Any, variant: str | None = None, backend: str = "native", threads: int = 1) -> Keys:
    """A sorted copy of a one-dimensional array, with NaNs last. By default, by the backend's fastest variant."""
    is_plain = type(keys) is np.ndarray and keys.ndim == threads == 1
    if is_plain and variant in (None, "adaptive") and (direct := _direct[backend].get(keys.dtype)):
        if keys.strides[0] == keys.itemsize:
            return direct(keys, np.empty(len(keys), keys.dtype))
        return direct(copy := keys.copy(), copy)
    return _sort_any(keys, variant, backend, threads)
