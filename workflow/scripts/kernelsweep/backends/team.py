"""Threads that share out parts of an array. Native calls release the GIL, so they run at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

PARTS_PER_THREAD = 8  # so that a thread on a slower or busier core takes fewer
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
        parts = PARTS_PER_THREAD * self.threads if self.threads > 1 else 1
        size = max(1, -(-count // (parts * multiple_of))) * multiple_of
        return [slice(start, min(count, start + size)) for start in range(0, count, size)]

    def each(self, parts: Sequence[_Part], work: Callable[[_Part], object]) -> None:
        waiting = iter(parts)

        def drain() -> None:
            for part in waiting:
                work(part)

        helping = [self._helpers.submit(drain) for _ in range(min(self.threads, len(parts)) - 1)]
        drain()
        for helper in helping:
            helper.result()
