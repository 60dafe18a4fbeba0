"""The memory that a sample's processes hold together. Linux keeps a peak only for each one alone."""

import contextlib
import mmap
import os
import time
from collections.abc import Iterator
from pathlib import Path

_SOONEST_S = 0.05
_MOST_SHARE = 0.002  # of one CPU


def _children(pid: int) -> Iterator[int]:
    with contextlib.suppress(OSError):  # it has ended
        for thread in os.listdir(f"/proc/{pid}/task"):
            yield from map(int, Path(f"/proc/{pid}/task/{thread}/children").read_bytes().split())


class MemoryMeter:
    def __init__(self, others: set[int]) -> None:
        """`others` are children of ours that are no part of the sample."""
        self._others, self._due, self.peak_bytes = others, time.monotonic() + _SOONEST_S, 0

    def _held_pages(self) -> int:
        pending = [pid for pid in _children(os.getpid()) if pid not in self._others]
        own, most_shared = 0, 0
        while pending:
            pending += _children(pid := pending.pop())
            with contextlib.suppress(OSError):
                resident, shared = map(int, Path(f"/proc/{pid}/statm").read_bytes().split()[1:3])
                own, most_shared = own + resident - shared, max(most_shared, shared)
        return own + most_shared  # libraries count once

    def poll(self) -> float:
        """Looks if that is due, and returns the seconds until it is due again."""
        if (now := time.monotonic()) >= self._due:
            start = time.thread_time()
            self.peak_bytes = max(self.peak_bytes, self._held_pages() * mmap.PAGESIZE)
            self._due = now + max(_SOONEST_S, (time.thread_time() - start) / _MOST_SHARE)
        return self._due - now
