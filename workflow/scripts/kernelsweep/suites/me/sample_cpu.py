"""One sample of the matrix elements on a CPU."""

import time
from pathlib import Path

from kernelsweep.measure.sample import Timings
from kernelsweep.suites.me import model
from kernelsweep.suites.me.check import ALPHA_S
from kernelsweep.suites.me.kernel_cpu import Array, CpuKernel
from kernelsweep.suites.me.timing import time_batches


def sample(builds: dict[str, Path], seed: int, process: str, events: int) -> Timings:
    kernel = CpuKernel(builds["kernel"])

    def timed(momenta: Array) -> tuple[Array, float]:
        start = time.perf_counter()
        results = kernel(momenta, ALPHA_S, model.TOP_WIDTH)
        return results, time.perf_counter() - start

    return time_batches(timed, builds, seed, process, events)
