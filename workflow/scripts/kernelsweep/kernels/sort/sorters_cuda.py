"""Launch a GPU variant, on the current stream.

`sort(keys)` sorts a contiguous array in place, and `sort(keys, source)` fills it from another. It
returns the passes over device memory, each a read and a write of every key, or 0 if unknown.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.sort import tiles

_TILE_KERNELS = {"v1": ("sort_blocks", "finish_blocks"), "v2": ("sort_tiles", "finish_tiles")}
_SEGMENT_BYTES, _TILE_BYTES, _BUCKET_BYTES, _SAMPLE_BYTES = 88, 16, 16, 4096  # in hybrid.cu
_TOTALS = 5


class CupySorter:
    def sort(self, keys: Any, source: Any = None) -> float:
        if source is not None:
            keys[...] = source
        keys.sort()
        return 0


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


class CudaNetworkSorter:
    """The bitonic variants, which pad to a power of two."""

    def __init__(self, device: Device, folder: Path) -> None:
        self._device, self._facts = device, read_facts(folder)
        self._variant, self._shared = self._facts["variant"], self._facts["dynamic_shared_bytes"]
        names = ["tile_pass"] if self._variant == "fused" else ["global_step"]
        self._kernels = device.kernels(folder, "pad", *names, *_TILE_KERNELS.get(self._variant, ()))
        device.allow_shared_memory(self._kernels[names[0]], self._shared)

    def sort(self, keys: Any, source: Any = None) -> float:
        facts, count = self._facts, len(keys)
        log2n = max(max(count - 1, 1).bit_length(), facts.get("tile_bits", 0))
        plan: list[tuple[str, Any]]
        if self._variant == "fused":
            threads, blocks = facts["block"], 2 ** (log2n - facts["tile_bits"])
            passes = tiles.arguments(log2n, facts["tile_bits"], facts["register_bits"])
            plan = [("tile_pass", [one]) for one in passes]
        else:
            threads = min(2**log2n // 2, facts["block"])
            blocks = 2**log2n // 2 // threads
            launches = bitonic_launches(self._variant, log2n, threads.bit_length())
            plan = [(name, map(np.uint64, more)) for name, more in launches]
        missing = 2**log2n - count
        padded = self._device.empty(2**log2n, keys.dtype) if missing else keys
        if missing or source is not None:
            padded[:count] = keys if source is None else source
        if missing:
            self._device.stream(self._kernels["pad"], missing, padded[count:])
        for name, more in plan:
            self._kernels[name]((blocks,), (threads,), (padded, *more), shared_mem=self._shared)
        if missing:
            keys[...] = padded[:count]
        return len(plan) * 2**log2n / count + (2 if missing else source is not None)


class CudaHybridSorter:
    def __init__(self, device: Device, folder: Path) -> None:
        self._device, self._facts = device, (facts := read_facts(folder))
        own, bucket = (facts["block"], 0), (facts["bucket_block"], facts["bucket_shared_bytes"])
        staging = (facts["block"], facts["dynamic_shared_bytes"])
        self._shapes = (
            dict.fromkeys(("begin", "count_digits", "place_parts"), own)
            | dict.fromkeys(("scatter", "scatter_later"), staging)
            | dict.fromkeys(("sort_buckets", "sort_few"), bucket)
        )
        self._kernels = device.kernels(folder, *self._shapes)
        for name, (_, shared) in self._shapes.items():
            device.allow_shared_memory(self._kernels[name], shared)
        self._counting_blocks = device.resident_blocks(self._kernels["count_digits"], *own)
        self._sorting_blocks = device.resident_blocks(self._kernels["sort_buckets"], *bucket)

    def _launch(self, name: str, blocks: int, *arguments: Any) -> None:
        threads, shared = self._shapes[name]
        self._kernels[name]((blocks,), (threads,), arguments, shared_mem=shared)

    def _lists(self, most_segments: int) -> tuple[Any, Any]:
        """A level's segments and their counters. Only the first level's parts can have more digits."""
        digits, uneven = self._facts["digits"], self._facts["uneven_digits"]
        counters = uneven * (most_segments + 1) + digits * min(digits, most_segments)
        empty = self._device.empty
        return empty(most_segments * _SEGMENT_BYTES, np.uint8), empty(counters, np.uint64)

    def sort(self, keys: Any, source: Any = None) -> float:
        device, facts, count = self._device, self._facts, len(keys)
        source = keys if source is None else source
        if count <= facts["bucket_keys"]:
            self._launch("sort_few", 1, source, np.int32(count), keys)
            return 1
        # Each array is made as late as it can be, when the GPU is already at work.
        most_segments, tile_keys = count // facts["bucket_keys"], facts["block"] * facts["keys"]
        segments, counters = self._lists(most_segments)
        sample = device.empty(_SAMPLE_BYTES, np.uint8)
        self._launch("begin", 1, source, np.uint64(count), sample, segments, counters)
        scratch, totals = device.empty(count, keys.dtype), device.empty(_TOTALS, np.uint64)
        tile_list = device.empty((count // tile_keys + 2 * most_segments) * _TILE_BYTES, np.uint8)
        segment_count, tile_count, moved, passes = 1, -(-count // tile_keys), count, 1.0
        waiting = 0  # buckets
        for depth in itertools.count():
            level, span = (np.int32(depth), sample), -(-tile_count // self._counting_blocks)
            sizes = map(np.uint32, (segment_count, tile_count, span, waiting))
            arguments: Any = (
                source,
                scratch,
                segments,
                *sizes,
                *level,
                tile_list,
                counters,
                totals,
            )
            self._launch("count_digits", -(-tile_count // span), *arguments)
            if depth == 0:
                following, known = self._lists(most_segments), device.pinned(_TOTALS, np.uint64)
                most_buckets = 4 * (most_segments + 1) + self._sorting_blocks
                buckets = device.empty(most_buckets * _BUCKET_BYTES, np.uint8)
                is_known = device.cupy.cuda.Event(disable_timing=True)
            arguments = (counters, following[0], buckets, totals, np.uint64(known.ctypes.data))
            self._launch("place_parts", segment_count, segments, *level, *arguments)
            is_known.record()
            arguments = (segments, tile_list, *level, counters, following[1], totals)
            scatter = "scatter_later" if depth > 1 else "scatter"
            self._launch(scatter, tile_count, keys, scratch, *arguments)
            is_known.synchronize()  # while the GPU scatters, so that it never waits for the host
            passes += 1.5 * moved / count  # at most: a segment with one digit is not moved
            queued, _, waiting, moved, _ = known.tolist()
            # Too few to fill the GPU would hold up the next level, so they wait for its buckets.
            if waiting > (self._sorting_blocks if queued else 0):
                self._launch("sort_buckets", waiting, keys, scratch, buckets)
                waiting = 0
            if not queued:
                break
            (segments, counters), following = following, (segments, counters)
            (segment_count, tile_count), source = divmod(queued, 2**32), keys
        return passes


CudaSorter = CupySorter | CudaNetworkSorter | CudaHybridSorter


def cuda_sorter(device: Device, folder: Path | None) -> CudaSorter:
    if folder is None:
        return CupySorter()
    is_hybrid = read_facts(folder)["variant"] == "hybrid"
    return (CudaHybridSorter if is_hybrid else CudaNetworkSorter)(device, folder)
