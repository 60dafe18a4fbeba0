"""One sample of the fixed costs on a GPU: launching a kernel, and waiting for it."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kernelsweep.backends.load_cuda import Device
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.model.sample import Timings

LAUNCHES = 2000


def sample(builds: Mapping[str, Path], _seed: int) -> Timings:
    device = Device()
    (kernel,) = device.kernels(builds["kernel"], "tally").values()
    counter = device.upload(np.zeros(1, np.int64))
    synchronize = device.cupy.cuda.Device().synchronize
    for _ in range(2):  # the first run warms up
        launch = waiting = 0.0
        first = last = time.perf_counter()
        for _ in range(LAUNCHES):
            kernel((1,), (1,), (counter,))
            launched = time.perf_counter()
            synchronize()
            launch, last = launch + launched - last, time.perf_counter()
            waiting += last - launched
    if counter.get()[0] != 2 * LAUNCHES:
        raise WrongAnswer("not every launch ran")
    metrics = {"wall": last - first, "launch": launch, "synchronisation": waiting}
    return Timings("the number of launches", [metrics], events=dict.fromkeys(metrics, LAUNCHES))
