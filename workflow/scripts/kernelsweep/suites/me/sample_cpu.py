"""One sample of the matrix elements on a CPU."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kernelsweep.backends.placement import input_array
from kernelsweep.backends.team import Team
from kernelsweep.kernels.me.check import ALPHA_S, PARAMETERS, Checker
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.model.sample import Timings
from kernelsweep.suites.me.timing import time_batches


def sample(
    builds: Mapping[str, Path], seed: int, process: str, precision: str, events: int, threads: int
) -> Timings:
    start = time.perf_counter()
    kernel, team = CpuKernel(builds["kernel"]), Team(threads, pinned=True)
    startup_s = time.perf_counter() - start
    parsed = parse_process(process)
    random = input_array((events, 4 * len(parsed.pdg_ids) - 8))
    momenta, results = input_array((events, len(parsed.pdg_ids), 4)), input_array((events,))
    parts = team.split(events, multiple_of=kernel.facts["lanes"])
    generators = {part.start: np.random.default_rng([seed, part.start]) for part in parts}
    phases = {
        "random_numbers": lambda: team.each(
            parts, lambda part: generators[part.start].random(out=random[part])
        ),
        "phase_space": lambda: team.each(
            parts, lambda part: kernel.phase_space(random[part], momenta[part])
        ),
        "me": lambda: team.each(
            parts, lambda part: kernel(momenta[part], ALPHA_S, PARAMETERS, results[part])
        ),
    }
    check = Checker(kernel, parsed, precision, builds)
    return time_batches(phases, momenta, results, check, startup_s, kernel.facts["flops_per_event"])
