"""kernelsweep.sort"""

import functools

import numpy as np
from numpy.typing import ArrayLike

from kernelsweep.backends.in_process import available, built, choice
from kernelsweep.backends.load_cuda import Device
from kernelsweep.backends.targets import BACKENDS
from kernelsweep.backends.team import Team
from kernelsweep.kernels.sort.keytypes import DTYPES
from kernelsweep.kernels.sort.sorters_cpu import Keys, NetworkSorter, Sorter, cpu_sorter
from kernelsweep.kernels.sort.sorters_cuda import cuda_sorter
from kernelsweep.kernels.sort.variants import DEFAULT_BLOCK, VARIANTS, builder_of

MOST_BYTES_KEPT = 2**23  # the networks' buffers for larger arrays are freed after the call
_team = functools.cache(Team)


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


def sort(
    keys: ArrayLike, variant: str = "fused", backend: str = "native", threads: int = 1
) -> Keys:
    """A sorted copy of a one-dimensional array, with NaNs last. The first call compiles the variant."""
    given = np.asarray(keys)
    if given.ndim != 1:
        raise ValueError(f"keys must have one dimension, not the shape {given.shape}")
    if threads < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    sorter = _sorter(variant, backend, given.dtype)
    result = given.astype(given.dtype.newbyteorder("="), order="C")
    if len(result) > 1:
        sorter(result, _team(threads))
    if isinstance(sorter, NetworkSorter) and result.nbytes > MOST_BYTES_KEPT:
        sorter.release()
    return result
