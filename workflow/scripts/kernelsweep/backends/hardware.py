"""The processor, the memory and the GPU. A library call asks too, so this imports little."""

import ctypes
import os
import platform
import re
from pathlib import Path

import llvmlite.binding as llvm

from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.model.machine import Gpu, Hardware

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
    import pynvml  # which a library call on a CPU need not wait for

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
        memory_bytes=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        gpu=_gpu() if with_gpu else None,
        granted_gpus=int(
            os.environ.get("SLURM_GPUS_ON_NODE") or bool(os.environ.get("SLURM_STEP_GPUS"))
        ),
    )
