"""A worker: reads a subprocess from each line of its input, and answers with a line of timings."""

import functools
import os
import sys
from pathlib import Path

import numpy as np

from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.evgen.generator import Generator, Stopwatch
from kernelsweep.kernels.evgen.grid_file import GRID
from kernelsweep.kernels.evgen.kernels import Stages, lockstep_scales
from kernelsweep.kernels.evgen.task import Answer, Integral, Task, as_line
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.kernel_cuda import CudaKernel

# What a persistent worker loads only once.
_stages = functools.cache(Stages)
_lockstep_scales = functools.cache(lockstep_scales)
_grid = functools.cache(np.load)


def run_subprocess(task: Task, watch: Stopwatch, on_gpu: bool) -> Integral:
    builds = {role: Path(folder) for role, folder in task.builds.items()}
    stages = _stages(builds["stages"])
    matrix_element = (CudaKernel if on_gpu else CpuKernel)(builds["me"])
    scales = _lockstep_scales(builds["scales"], on_gpu) if "scales" in builds else None
    watch.lap("kernel_loading")
    grid = _grid(builds["grid"] / GRID) if "grid" in builds else None
    generator = Generator(task, stages, matrix_element, scales, grid, watch)
    if not task.events_file:
        return generator.run(None)
    with open(task.events_file, "w") as file:
        return generator.run(file)


def _answer(watch: Stopwatch, integral: Integral | None = None) -> None:
    answer = Answer(watch.seconds, watch.events, watch.laps, watch.first, watch.last, integral)
    print(as_line(answer), flush=True)


def main(on_gpu: bool) -> None:
    device = Device() if on_gpu else None  # which imports CuPy
    watch = Stopwatch()
    if device:
        device.synchronize()  # the first call that needs a context
        watch.lap("gpu_context")
    _answer(watch)
    for line in sys.stdin:
        watch = Stopwatch()
        _answer(watch, run_subprocess(Task.from_line(line), watch, on_gpu))
    watch = Stopwatch()
    if device:
        device.destroy_context()
        watch.lap("gpu_context")
    _answer(watch)
    os._exit(0)  # CuPy's destructors must not meet the destroyed context


if __name__ == "__main__":
    main(sys.argv[1] == "gpu")
