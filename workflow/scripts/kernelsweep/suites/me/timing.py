"""Time a matrix element on a batch of events, whichever backend computes it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from kernelsweep.measure.sample import Timings
from kernelsweep.suites.me.check import known_events
from kernelsweep.suites.me.kernel_cpu import Array
from kernelsweep.suites.me.process import parse_process
from kernelsweep.suites.me.rambo import random_events

REPEATS = 3
DISTINCT_EVENTS = 4096  # larger batches repeat them: the kernel has no branch that could notice


def time_batches(
    timed: Callable[[Array], tuple[Array, float]],
    builds: dict[str, Path],
    seed: int,
    process: str,
    events: int,
) -> Timings:
    """`timed` takes momenta and returns their matrix elements and the seconds spent on them."""
    parsed = parse_process(process)
    known = known_events(parsed, builds)
    distinct = random_events(parsed.masses, min(events, DISTINCT_EVENTS), seed)
    momenta = np.resize(distinct, (events, *distinct.shape[1:]))
    places = known.places(events)
    momenta[places] = known.momenta[: len(places)]

    repeats = []
    for _ in range(1 + REPEATS):
        results, seconds = timed(momenta)
        known.check(results)
        repeats.append({"throughput": events / seconds, "me": seconds})
    return Timings(known.source, repeats[1:])  # the first warmed up
