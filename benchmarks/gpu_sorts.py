"""`kernelsweep.sort` on a GPU, in turns with cupy.sort and CUB: python benchmarks/gpu_sorts.py LIBCUB

cub.cu says how to make that library. The keys lie on the GPU, and the times are by its events.
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

import kernelsweep
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.sort.keytypes import DISTRIBUTIONS, DTYPES

TURNS = 7
CUB = ctypes.CDLL(sys.argv[1])


def keys_of(count: int, dtype: str, shape: str) -> Any:
    """The `sort` suite's distributions, and one that it lacks."""
    kind, chance = np.dtype(dtype), cupy.random.RandomState(count % 1000)
    bits = 8 * kind.itemsize
    whole = chance.randint(0, 2**32, count * bits // 32, np.uint32).view(f"int{bits}")
    if shape == "normal":
        whole = (chance.standard_normal(count) * 2.0 ** (bits - 5)).astype(whole.dtype)
    elif shape == "skewed":
        whole = (whole & 2 ** (bits - 1) - 1 | 1 << bits - 2) >> (whole & 31)
    elif shape == "few-distinct":
        whole = whole[whole & 15]
    elif shape == "zipf":
        whole = whole[(count ** chance.rand(count)).astype(int) - 1]
    keys = (
        whole.astype(kind) * kind.type(2.0 ** (1 - bits)) if kind.kind == "f" else whole.view(kind)
    )
    if shape in ("sorted", "reversed"):
        keys.sort()
    return keys[::-1].copy() if shape == "reversed" else keys


def with_cub(keys: Any) -> Callable[[], object]:
    sort, result = getattr(CUB, keys.dtype.name), cupy.empty_like(keys)
    sort.restype = ctypes.c_size_t
    sort.argtypes = [ctypes.c_size_t] * 5
    arrays = (keys.data.ptr, result.data.ptr, len(keys))
    scratch = cupy.empty(sort(0, 0, *arrays), np.uint8)
    return lambda: (sort(scratch.data.ptr, len(scratch), *arrays), result)[1]


def beside_the_peers(count: int, dtype: str, shape: str) -> None:
    keys = keys_of(count, dtype, shape)
    sorts = (lambda: kernelsweep.sort(keys), lambda: cupy.sort(keys), with_cub(keys))
    assert all(cupy.array_equal(sorts[0](), sort()) for sort in sorts[1:])
    turns = [[Device().seconds(sort) for sort in sorts] for _ in range(TURNS)]
    ours, *theirs = map(statistics.median, zip(*turns, strict=True))
    ratios = "cupy.sort {:.2f}, CUB {:.2f}".format(*(seconds / ours for seconds in theirs))
    print(f"{count:>13,} {dtype:8} {shape:13} {1e3 * ours:7.3f} ms; {ratios}", flush=True)


def from_the_host(count: int) -> None:
    keys, turns = keys_of(count, "int32", "uniform").get(), []
    sorts = (
        lambda: kernelsweep.sort(keys, backend="cuda"),
        lambda: cupy.sort(cupy.asarray(keys)).get(),
    )
    for _ in range(TURNS):
        stamps = [time.perf_counter(), *((sort(), time.perf_counter())[1] for sort in sorts)]
        turns.append(np.diff(stamps))
    ours, theirs = np.median(turns, axis=0)
    print(f"{count:>13,} int32 on the host {1e3 * ours:7.1f} ms; through CuPy {theirs / ours:.2f}")


for size in (1000, 100_003, 2**20, 2**22, 2**26, 2**30, 23_456_789, 700_000_001):
    for kind in ("int32", "float32"):
        beside_the_peers(size, kind, "uniform")
for size in (2**24, 2**28):
    for kind in DTYPES:
        for distribution in (*DISTRIBUTIONS, "normal"):
            beside_the_peers(size, kind, distribution)
for size in (2**20, 2**24, 2**28):
    from_the_host(size)
for size in (2**20, 2**24, 2**28, 2**30):
    array = keys_of(size, "int32", "uniform")
    times = {
        variant: min(
            Device().seconds(lambda v=variant, a=array: kernelsweep.sort(a, v)) for _ in range(3)
        )
        for variant in ("v0", "v1", "v2", "fused")
    }
    print(f"{size:>13,} int32", ", ".join(f"{v} {1e3 * s:.4g} ms" for v, s in times.items()))
