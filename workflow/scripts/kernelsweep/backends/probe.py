"""What this machine is, and which versions this Python would compile and measure with."""

import importlib.metadata
import platform

from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.inputs.variables import search_paths
from kernelsweep.model.machine import Machine

CPU_PACKAGES = ("numpy", "numba", "llvmlite")


def _cuda_versions() -> dict[str, str]:
    # CuPy's distribution has one name per CUDA release, and importing it takes a second.
    installed = importlib.metadata.distributions()
    cupy = next((d.version for d in installed if (d.name or "").startswith("cupy")), None)
    if cupy is None:
        return {}
    try:
        from cuda.bindings import nvrtc

        _, major, minor = nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError):
        return {}
    return {"cupy": cupy, "nvrtc": f"{major}.{minor}"}


def probe() -> Machine:
    hardware = probe_hardware()
    versions = {"python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in CPU_PACKAGES}
    return Machine(hardware, versions, _cuda_versions() if hardware.gpu else {}, search_paths())
