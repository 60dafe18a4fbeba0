"""One sample of the matrix elements on a GPU. As in cudacpp, events are made there and copied back."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from kernelsweep.kernels.me.check import ALPHA_S, PARAMETERS, Checker
from kernelsweep.kernels.me.kernel_cuda import CudaKernel
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.model.sample import Timings
from kernelsweep.suites.me.timing import time_batches


def sample(
    builds: Mapping[str, Path], seed: int, process: str, precision: str, events: int
) -> Timings:
    start = time.perf_counter()
    kernel = CudaKernel(builds["kernel"])
    device = kernel.device
    device.synchronize()
    startup_s = time.perf_counter() - start
    parsed = parse_process(process)
    momenta, results = np.empty((events, len(parsed.pdg_ids), 4)), np.full(events, np.nan)
    random = device.empty((events, 4 * len(parsed.pdg_ids) - 8), float)
    their_momenta, their_results = device.empty(momenta.shape, float), device.upload(results)
    constants = ALPHA_S.item(), PARAMETERS

    def waited(launch: Callable[[], object]) -> Callable[[], object]:
        return lambda: (launch(), device.synchronize())  # type: ignore[func-returns-value]

    phases = {
        "random_numbers": waited(lambda: kernel.launch_random_numbers(random, seed)),
        "phase_space": waited(lambda: kernel.launch_phase_space(random, their_momenta)),
        "me": waited(lambda: kernel.launch(their_momenta, *constants, their_results)),
        "transfer": waited(
            lambda: (their_momenta.get(out=momenta), their_results.get(out=results))
        ),
    }
    check = Checker(kernel, parsed, precision, builds)
    return time_batches(phases, momenta, results, check, startup_s, kernel.facts["flops_per_event"])
