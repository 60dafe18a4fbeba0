"""Run a CPU variant: each sorter takes contiguous keys and sorts them in place."""

import itertools
import secrets
import threading
from collections.abc import Callable
from ctypes import c_int64
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelsweep.backends.load_cpu import NativeLibrary
from kernelsweep.backends.placement import aligned_empty
from kernelsweep.backends.team import Team
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.kernels.sort.stealing import share_out

Keys = NDArray[Any]
Sorter = Callable[[Keys, Team], None]
FEWEST_KEYS_PER_THREAD = 2**15  # below this, waking a thread costs more than it saves


def _threads_for(keys: Keys, team: Team) -> int:
    return max(1, min(team.threads, len(keys) // FEWEST_KEYS_PER_THREAD))


def numpy_sorter(keys: Keys, team: Team) -> None:
    """numpy.sort has no threads, so they get parts from numpy.partition."""
    threads = _threads_for(keys, team)
    if threads == 1:
        return keys.sort()
    bounds = [len(keys) * i // threads for i in range(threads + 1)]
    for start, middle in itertools.pairwise(bounds[:-1]):
        keys[start:].partition(middle - start)  # with several indices at once it would not use SIMD
    team.each([keys[a:b] for a, b in itertools.pairwise(bounds)], np.ndarray.sort)


class NetworkSorter:
    """`plain` and `fused`, which pad to a power of two. Buffers are kept for the next call."""

    def __init__(self, folder: Path, dtype: str) -> None:
        self._library = NativeLibrary(folder)
        self._key = KeyType(dtype)
        self._calls = {
            name: self._library.function(
                name, *[c_int64] * (3 if name in ("sort", "sort_lanes", "merge") else 7)
            )
            for name in self._library.facts["entries"]
        }
        self._own = threading.local()

    def _buffer(self, name: str, count: int) -> Keys:
        if len(getattr(self._own, name, ())) != count:
            setattr(self._own, name, aligned_empty(count, f"int{self._key.bits}"))
        return getattr(self._own, name)

    def release(self) -> None:
        vars(self._own).clear()

    def _in_parallel(self, keys: int, scratch: int, log2n: int, team: Team, threads: int) -> None:
        """As `sort` in fused.py, with a barrier after each pass that spans several threads' parts."""
        calls, lanes = self._calls, self._library.facts["lanes"]
        vector_bytes, total = lanes * self._key.bytes, log2n - lanes.bit_length() + 1
        split = (threads - 1).bit_length()
        parts, own = range(2**split), total - split

        def shared(name: str, start: int, destination: int, size: int, case: int) -> None:
            team.each(
                parts,
                lambda part: calls[name](start, destination, 2**total, size, case, part, split),
            )

        def finish(size: int) -> None:
            while size > own:
                shared("plain_pass", scratch, scratch, size, 3)
                size -= 3
            team.each(
                parts,
                lambda part: calls["merge"](scratch + (part * vector_bytes << own), own, size),
            )

        offsets = [part * vector_bytes << own for part in parts]
        team.each(offsets, lambda offset: calls["sort_lanes"](keys + offset, scratch + offset, own))
        for size in range(own + 1, total + 1):
            shared("mirror_pass", scratch, scratch, size, 3)
            finish(size - 3)
        for stage in range(1, lanes.bit_length()):
            shared("across_lanes", scratch, scratch, 0, stage)
            finish(total - 2)
        shared("transpose", scratch, keys, 0, 0)

    def __call__(self, keys: Keys, team: Team) -> None:
        log2n = (max(len(keys), self._library.facts["fewest_keys"]) - 1).bit_length()
        padded = keys
        if len(keys) < 2**log2n:
            padded = self._buffer("padded", 2**log2n)
            padded[: len(keys)], padded[len(keys) :] = keys.view(padded.dtype), self._key.padding
        is_fused = "merge" in self._calls
        scratch = self._buffer("scratch", 2**log2n).ctypes.data if is_fused else 0
        if is_fused and (threads := _threads_for(keys, team)) > 1:
            self._in_parallel(padded.ctypes.data, scratch, log2n, team, threads)
        else:
            self._calls["sort"](padded.ctypes.data, scratch, log2n)
        if padded is not keys:
            keys.view(padded.dtype)[:] = padded[: len(keys)]


class HybridSorter:
    def __init__(self, folder: Path) -> None:
        library = NativeLibrary(folder)
        self.sort_into, self._split = (
            library.builtin("sort_arrays"),
            library.function("split", *[c_int64] * 4),
        )
        self._work_words = library.facts["work_bytes"] // 8
        self._seed = secrets.randbits(62)  # so that no input can be made to defeat the pivots
        self._own = threading.local()

    def _divide(self, keys: Keys) -> Keys:
        if not hasattr(self._own, "work"):
            self._own.work = aligned_empty(self._work_words, np.int64)
        self._split(keys.ctypes.data, len(keys), self._seed + len(keys), self._own.work.ctypes.data)
        return self._own.work[:2]

    def __call__(self, keys: Keys, team: Team) -> None:
        if team.threads == 1 or (threads := _threads_for(keys, team)) == 1:
            self.sort_into(keys, keys)
            return
        largest = max(FEWEST_KEYS_PER_THREAD, len(keys) // (12 * threads))

        def work(part: Keys, offer: Callable[[Keys], None]) -> None:
            while len(part) > largest:
                lows, first_high = self._divide(part)
                offer(part[first_high:])
                part = part[:lows]
            self.sort_into(part, part)

        share_out(team, threads, keys, work)


def cpu_sorter(variant: str, folder: Path | None, dtype: str) -> Sorter:
    if folder is None:
        return numpy_sorter
    return (
        HybridSorter(folder) if variant in ("hybrid", "adaptive") else NetworkSorter(folder, dtype)
    )
