"""Threads that share out parts of an array. Native calls release the GIL, so they run at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

SMALLEST_SHARE = 32  # a part is at least this fraction of a thread's work
_Part = TypeVar("_Part")


class Team:
    def __init__(self, threads: int, pinned: bool = False) -> None:
        """With `pinned`, each thread keeps to one of the process's CPUs, the calling thread too."""
        self.threads = threads
        cpus = sorted(os.sched_getaffinity(0))
        spots = [cpus[index % len(cpus)] for index in range(threads if pinned else 0)]

        def pin() -> None:
            if spots:
                os.sched_setaffinity(0, [spots.pop()])

        pin()
        self._helpers = ThreadPoolExecutor(max(1, threads - 1), initializer=pin)

    def split(self, count: int, multiple_of: int = 1) -> list[slice]:
        """Large parts first and small ones last, so that threads end together on uneven cores."""
        parts, start = [], 0
        while start < count:
            size = max(
                (count - start) // (2 * self.threads), count // (SMALLEST_SHARE * self.threads), 1
            )
            end = (
                min(count, start + -(-size // multiple_of) * multiple_of)
                if self.threads > 1
                else count
            )
            parts.append(slice(start, end))
            start = end
        return parts

    def each(self, parts: Sequence[_Part], work: Callable[[_Part], object]) -> None:
        waiting = iter(parts)

        def drain() -> None:
            for part in waiting:
                work(part)

        helping = [self._helpers.submit(drain) for _ in range(min(self.threads, len(parts)) - 1)]
        drain()
        for helper in helping:
            helper.result()
