"""Time the phases of a batch of events, whichever backend computes them."""

import time
from collections.abc import Callable, Mapping

from kernelsweep.kernels.me.check import Checker
from kernelsweep.kernels.me.kernel_cpu import Array
from kernelsweep.model.sample import Timings

REPEATS = 3


def time_batches(
    phases: Mapping[str, Callable[[], object]],
    momenta: Array,
    results: Array,
    check: Checker,
    startup_s: float,
    flops: int,
) -> Timings:
    """The phases, in order, fill `momenta` and `results`. Each returns when its work is done."""
    events, repeats = len(results), []
    for _ in range(1 + REPEATS):
        results[:] = 0
        seconds = {}
        first = time.perf_counter()
        for name, phase in phases.items():
            start = time.perf_counter()
            phase()
            seconds[name] = time.perf_counter() - start
        total = time.perf_counter() - first
        rates = {
            "throughput": events / seconds["me"],
            "throughput_with_phase_space": events
            / (sum(seconds.values()) - seconds["random_numbers"]),
            "throughput_with_random_numbers": events / total,
            "gflops": events * flops / seconds["me"] / 1e9,
        }
        fixed = {"total": total, "startup": startup_s, "operations_per_event": flops}
        repeats.append(seconds | rates | fixed | check(momenta, results))
    return Timings(check.source, repeats[1:])  # the first warmed up
