"""The compiled code that a worker loads."""

from collections.abc import Callable
from ctypes import c_int64
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.load_cpu import NativeLibrary
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.me.kernel_cpu import Array


class Stages:
    """stages("name", ...) passes arrays by their addresses, so they must be contiguous."""

    def __init__(self, folder: Path) -> None:
        library = NativeLibrary(folder)
        counts = library.facts["arguments"]
        self._functions = {
            name: library.function(name, *[c_int64] * counts[name]) for name in counts
        }

    def __call__(self, name: str, *arguments: Any) -> None:
        self._functions[name](
            *(a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments)
        )


def lockstep_scales(folder: Path, on_gpu: bool) -> Callable[[Array, Array], None]:
    """A function of (momenta, results)."""
    if not on_gpu:
        function = NativeLibrary(folder).function("scales", c_int64, c_int64, c_int64)
        return lambda momenta, out: function(momenta.ctypes.data, out.ctypes.data, len(out))
    device = Device()
    (kernel,) = device.kernels(folder, "scales").values()

    def launch(momenta: Array, out: Array) -> None:
        results = device.empty(out.shape, float)
        device.stream(kernel, len(out), device.upload(momenta), results)
        results.get(out=out)

    return launch
