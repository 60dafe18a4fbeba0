"""What this machine is, and which versions this Python would compile and measure with."""

import ctypes
import importlib.metadata
import os
import platform
import re
from pathlib import Path

import llvmlite.binding as llvm
import psutil
import pynvml

from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.inputs.variables import search_paths
from kernelsweep.model.machine import Gpu, Hardware, Machine

CPU_PACKAGES = ("numpy", "numba", "llvmlite")
_COMPUTE_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, _MINOR in cuda.h


def _cpu_model() -> str:
    named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1].strip() if named else llvm.get_host_cpu_name()  # Arm kernels print no name


def _gpu() -> Gpu | None:
    """Device 0 as CUDA sees it. NVML alone would ignore CUDA_VISIBLE_DEVICES and MIG slices."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, major, minor, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
    if cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), 0):
        return None
    name, bus_id = ctypes.create_string_buffer(256), ctypes.create_string_buffer(32)
    cuda.cuDeviceGetPCIBusId(bus_id, len(bus_id), device)
    cuda.cuDeviceGetName(name, len(name), device)
    cuda.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    for digit, attribute in zip((major, minor), _COMPUTE_CAPABILITY, strict=True):
        cuda.cuDeviceGetAttribute(ctypes.byref(digit), attribute, device)
    try:
        pynvml.nvmlInit()
        driver = pynvml.nvmlSystemGetDriverVersion()
    except pynvml.NVMLError:  # some containers mount libcuda alone
        driver = "unknown"
    return Gpu(
        name.value.decode(),
        f"sm_{major.value}{minor.value}",
        memory.value,
        driver,
        bus_id.value.decode(),
    )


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


def probe_hardware(with_gpu: bool = True) -> Hardware:
    cpus = os.cpu_count() or 1
    return Hardware(
        architecture=platform.machine(),
        cpu=_cpu_model(),
        cpu_family=llvm.get_host_cpu_name(),
        cpu_features=llvm.get_host_cpu_features().flatten(),
        cpus=cpus,
        # A Slurm job is confined to what it asked for, but the next one may ask for the node.
        usable_cpus=cpus if "SLURM_JOB_ID" in os.environ else len(cpus_by_preference()),
        memory_bytes=psutil.virtual_memory().total,
        gpu=_gpu() if with_gpu else None,
        granted_gpus=int(
            os.environ.get("SLURM_GPUS_ON_NODE") or bool(os.environ.get("SLURM_STEP_GPUS"))
        ),
    )


def probe() -> Machine:
    hardware = probe_hardware()
    versions = {"python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in CPU_PACKAGES}
    return Machine(hardware, versions, _cuda_versions() if hardware.gpu else {}, search_paths())
