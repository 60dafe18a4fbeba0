"""Time a function as timeit does, but with fresh arguments for one that changes them."""

import gc
import itertools
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

from kernelsweep.suites.python.users_file import Call

BATCH_S = 0.002  # far above the clock's own cost, and short enough to fit between disturbances
SAMPLE_S = 0.1
MOST_BATCHES = 200
MOST_FRESH_BYTES = 2**18  # of a batch's arguments, so that they stay in the cache as one set would
MOST_FRESH_CALLS = 256
Clock = Callable[[Callable[[], object]], float]


def on_the_host(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _loop(call: Call, body: str) -> Callable[[Any, Iterable[Any]], None]:
    """Written out, so that a call costs what it does in the user's own code."""
    names = [f"a{number}" for number in range(len(call.positional) + len(call.named))]
    keys = [""] * len(call.positional) + [f"{key}=" for key in call.named]
    given = ", ".join(key + name for key, name in zip(keys, names, strict=True))
    source = f"def loop(f, calls):\n  for [{', '.join(names)}] in calls: {body.format(given)}"
    exec(source, scope := dict[str, Any]())
    return scope["loop"]


class Timer:
    def __init__(
        self, function: Any, make: Callable[[], Call], changed: list[str], clock: Clock
    ) -> None:
        """`changed` names the arguments that the function does not leave as they were."""
        self._function, self._make, self._changed, self._clock = function, make, changed, clock
        self._calls = [first := make()]
        is_in_arrays = all(hasattr(first[name], "strides") for name in changed)
        self._clean = {name: first[name].copy() for name in changed} if is_in_arrays else None
        self._loop, self._empty_loop = _loop(first, "f({})"), _loop(first, "pass")

    def _restored(self, call: Call) -> Call:
        if self._clean is None:
            return self._make()
        for name, clean in self._clean.items():
            call[name][...] = clean  # in place, so that views of it stay views
        return call

    def _batch(self, count: int) -> float:
        """The seconds of one call."""
        self._calls = list(map(self._restored, self._calls))
        rows = [(*call.positional, *call.named.values()) for call in self._calls]

        def timed(loop: Any, clock: Clock) -> float:
            calls = rows if self._changed else itertools.repeat(rows[0], count)
            return clock(lambda: loop(self._function, calls))

        seconds = timed(self._loop, self._clock)
        if self._clock is on_the_host:  # a GPU works while the loop goes on
            seconds -= min(seconds / 2, *(timed(self._empty_loop, on_the_host) for _ in range(2)))
        return seconds / count

    def _calls_in_a_batch(self, seconds: float) -> int:
        count = max(1, int(BATCH_S / max(seconds, 1e-8)))
        if not self._changed:
            return count
        size = sum(getattr(self._calls[0][name], "nbytes", 1000) for name in self._calls[0].own)
        count = min(count, MOST_FRESH_CALLS, MOST_FRESH_BYTES // max(size, 1))
        start = time.perf_counter()
        while len(self._calls) < count and time.perf_counter() < start + SAMPLE_S:
            self._calls.append(self._make())
        return len(self._calls)

    def seconds(self) -> float:
        """Of one call: the median over batches. The function must have been called before."""
        gc.disable()
        try:
            if (first := self._batch(1)) > SAMPLE_S:
                return first
            count = self._calls_in_a_batch(first)
            count, times = self._calls_in_a_batch(self._batch(count)), list[float]()
            end = time.perf_counter() + SAMPLE_S
            while len(times) < 3 or (len(times) < MOST_BATCHES and time.perf_counter() < end):
                times.append(self._batch(count))
            return statistics.median(times)
        finally:
            gc.enable()
