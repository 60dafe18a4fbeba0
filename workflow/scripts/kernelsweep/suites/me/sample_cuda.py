"""One sample of the matrix elements on a GPU."""

from pathlib import Path

from kernelsweep.measure.sample import Timings
from kernelsweep.suites.me import model
from kernelsweep.suites.me.check import ALPHA_S
from kernelsweep.suites.me.kernel_cuda import CudaKernel
from kernelsweep.suites.me.timing import time_batches


def sample(builds: dict[str, Path], seed: int, process: str, events: int) -> Timings:
    kernel = CudaKernel(builds["kernel"])
    return time_batches(
        lambda momenta: kernel.timed(momenta, ALPHA_S, model.TOP_WIDTH),
        builds,
        seed,
        process,
        events,
    )
