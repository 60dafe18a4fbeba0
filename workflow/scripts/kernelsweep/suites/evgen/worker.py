"""A worker: reads a subprocess from each line of its input, and answers with a line of timings."""

import functools
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.load_cuda import Device
from kernelsweep.suites.evgen.generator import Generator, Stopwatch
from kernelsweep.suites.evgen.grid_file import GRID
from kernelsweep.suites.evgen.kernels import Stages, lockstep_scales
from kernelsweep.suites.me.kernel_cpu import CpuKernel
from kernelsweep.suites.me.kernel_cuda import CudaKernel

# What a persistent worker loads only once.
_stages = functools.cache(Stages)
_lockstep_scales = functools.cache(lockstep_scales)
_grid = functools.cache(np.load)


def run_subprocess(task: dict[str, Any], watch: Stopwatch) -> dict[str, Any]:
    builds, on_gpu = {role: Path(folder) for role, folder in task["builds"].items()}, task["on_gpu"]
    stages = _stages(builds["stages"])
    matrix_element = (CudaKernel if on_gpu else CpuKernel)(builds["me"])
    scales = _lockstep_scales(builds["scales"], on_gpu) if "scales" in builds else None
    watch.lap("kernel_loading")
    grid = _grid(builds["grid"] / GRID) if "grid" in builds else None
    generator = Generator(task, stages, matrix_element, scales, grid, watch)
    with open(task["events_file"], "w") as file:
        return generator.run(file) | {"checked": generator.checked}


def _answer(watch: Stopwatch, **fields: Any) -> None:
    print(json.dumps(vars(watch) | fields), flush=True)


def main(on_gpu: bool) -> None:
    device = Device() if on_gpu else None  # which imports CuPy
    imported, watch = time.monotonic(), Stopwatch()
    if device:
        device.synchronize()  # the first call that needs a context
        watch.lap("gpu_context")
    _answer(watch, imported=imported)
    for line in sys.stdin:
        watch = Stopwatch()
        _answer(watch, **run_subprocess(json.loads(line), watch))
    watch = Stopwatch()
    if device:
        device.destroy_context()
        watch.lap("gpu_context")
    _answer(watch, ended=time.monotonic())
    os._exit(0)  # CuPy's destructors must not meet the destroyed context


if __name__ == "__main__":
    main(sys.argv[1] == "gpu")
