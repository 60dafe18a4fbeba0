"""Check and time the launch shapes of a matrix element."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kernelsweep.kernels.me.check import ALPHA_S, PARAMETERS, compare
from kernelsweep.kernels.me.kernel_cuda import CudaKernel

KNOWN = "known.npz"  # momenta, expected, tolerance
LONG_ENOUGH_S = 0.002  # for the launch, and the last wave of blocks, not to count
MOST_EVENTS = 2**21
REPEATS = 3


def timer(folder: Path) -> Callable[[Path], float]:
    known = dict(np.load(folder / KNOWN))

    def seconds(shape: Path) -> float:
        kernel = CudaKernel(shape)
        device, copies = kernel.device, kernel.device.attribute("MultiProcessorCount")
        while True:
            momenta = device.cupy.tile(device.upload(known["momenta"]), (copies, 1, 1))
            results = device.upload(np.full(len(momenta), np.nan))
            launch = functools.partial(kernel.launch, momenta, ALPHA_S.item(), PARAMETERS, results)
            least = min(device.seconds(launch) for _ in range(REPEATS))
            if least > LONG_ENOUGH_S or 4 * len(momenta) > MOST_EVENTS:
                break
            copies *= 4
        found = results.get().reshape(copies, -1)
        compare(found, known["expected"], float(known["tolerance"]), "the reference")
        return least / len(momenta)

    return seconds
