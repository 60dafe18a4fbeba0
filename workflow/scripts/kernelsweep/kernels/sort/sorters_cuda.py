"""Launch a GPU variant. A sorter owns `keys` on the device, and sorts them in place."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.sort import tiles
from kernelsweep.model.build import Facts

_TILE_KERNELS = {"v1": ("sort_blocks", "finish_blocks"), "v2": ("sort_tiles", "finish_tiles")}


class CupySorter:
    passes: float = 0  # over device memory, each a read and a write of every key; 0 if unknown

    def __init__(self, device: Device, dtype: str, count: int) -> None:
        self.keys = device.empty(count, dtype)

    def sort(self) -> None:
        self.keys.sort()


def bitonic_launches(
    variant: str, log2n: int, log2_tile: int
) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The kernels to launch, in order, with their arguments after the keys."""
    first, finish = _TILE_KERNELS.get(variant, ("", ""))
    inside = log2_tile if first else 0  # steps of a stage that a block takes by itself
    if inside:
        yield first, ()
    for stage in range(inside + 1, log2n + 1):
        for step in reversed(range(inside, stage)):
            yield "global_step", (2**stage, 2**step)
        if inside:
            yield finish, (2**stage,)


def _fused_launches(
    device: Device, facts: Facts, log2n: int
) -> Iterator[tuple[str, tuple[Any, ...]]]:
    for one in tiles.plan(log2n, facts["tile_bits"], facts["register_bits"]):
        rounds = np.array([(r.window, r.steps, r.flip_bits) for r in one.rounds], np.uint64)
        yield "tile_pass", (np.uint64(one.mask), device.upload(rounds), np.int32(len(rounds)))


class CudaNetworkSorter:
    """The bitonic variants, which pad to a power of two."""

    def __init__(self, device: Device, variant: str, folder: Path, dtype: str, count: int) -> None:
        facts = read_facts(folder)
        log2n = max(count - 1, 1).bit_length()
        self._shared_bytes = facts["dynamic_shared_bytes"]
        if variant == "fused":
            log2n = max(log2n, facts["tile_bits"])
            threads, blocks = facts["block"], 2 ** (log2n - facts["tile_bits"])
            plan = list(_fused_launches(device, facts, log2n))
            plan = [
                (name, (*more, np.int32(i == 0), np.int32(i == len(plan) - 1)))
                for i, (name, more) in enumerate(plan)
            ]
        else:
            threads = min(2**log2n // 2, facts["block"])
            blocks = 2**log2n // 2 // threads
            launches = bitonic_launches(variant, log2n, threads.bit_length())
            plan = [(name, tuple(map(np.uint64, more))) for name, more in launches]
        kernels = device.kernels(folder, "pad", *{name for name, _ in plan})
        for kernel in kernels.values():
            device.allow_shared_memory(kernel, self._shared_bytes)
        padded = device.empty(2**log2n, dtype)
        self.keys = padded[:count]
        self.passes = len(plan) * 2**log2n / count
        self._launches = [
            (kernels[name], (blocks,), (threads,), (padded, *more)) for name, more in plan
        ]
        if missing := 2**log2n - count:
            arguments = (padded[count:], np.uint64(missing))
            self._launches.insert(0, (kernels["pad"], (-(-missing // 256),), (256,), arguments))

    def sort(self) -> None:
        for kernel, *launch in self._launches:
            kernel(*launch, shared_mem=self._shared_bytes)


class CudaHybridSorter:
    def __init__(self, device: Device, folder: Path, dtype: str, count: int) -> None:
        facts = read_facts(folder)
        self._block, self._shared_bytes, self._capacity = (
            facts["block"],
            facts["dynamic_shared_bytes"],
            facts["tile_keys"],
        )
        self._kernels = device.kernels(
            folder, "begin", "clear", "count_digits", "place_buckets", "scatter", "sort_buckets"
        )
        for name in ("scatter", "sort_buckets"):
            device.allow_shared_memory(self._kernels[name], self._shared_bytes)
        self.keys, self._scratch = device.empty(count, dtype), device.empty(count, dtype)
        # A segment holds more than a tile, and makes at most 16 buckets for each tile of keys.
        most = count // self._capacity + 1
        self._segments = [device.empty((most, facts["segment_words"]), np.uint64) for _ in range(2)]
        self._buckets = device.empty((16 * most, facts["bucket_words"]), np.uint64)
        self._counts = device.empty((most, facts["digits"]), np.uint64)
        self._totals = device.empty(3, np.uint64)
        self.passes = 0.0

    def _launch(self, name: str, blocks: int, *arguments: Any) -> None:
        shared = self._shared_bytes if name in ("scatter", "sort_buckets") else 0
        self._kernels[name]((blocks,), (self._block,), arguments, shared_mem=shared)

    def sort(self) -> None:
        arrays, count = (self.keys, self._scratch), len(self.keys)
        now, later = self._segments
        self._launch("begin", 1, np.uint64(count), now, self._buckets, self._totals)
        # What `begin` has queued is known, which saves one wait for the GPU.
        large = count > self._capacity
        queued, buckets, keys = (
            (1 << 32 | -(-count // self._capacity), 0, count) if large else (0, 1, 0)
        )
        self.passes = 1.0
        while True:
            if buckets:
                self._launch("sort_buckets", buckets, *arrays, self._buckets)
            if not queued:
                return
            segments, tile_count = divmod(queued, 2**32)
            listed = (now, np.uint32(segments), self._counts)
            self._launch("clear", segments, self._counts, self._totals)
            self._launch("count_digits", tile_count, *arrays, *listed)
            self._launch(
                "place_buckets", segments, now, self._counts, later, self._buckets, self._totals
            )
            self._launch("scatter", tile_count, *arrays, *listed)
            self.passes += 1.5 * keys / count  # at most: a segment with one digit is not moved
            queued, buckets, keys = self._totals.get().tolist()
            now, later = later, now


def cuda_sorter(
    device: Device, variant: str, folder: Path | None, dtype: str, count: int
) -> CupySorter | CudaNetworkSorter | CudaHybridSorter:
    if folder is None:
        return CupySorter(device, dtype, count)
    if variant == "hybrid":
        return CudaHybridSorter(device, folder, dtype, count)
    return CudaNetworkSorter(device, variant, folder, dtype, count)
