"""The processor, the memory and the GPU. A library call asks too, so this imports little."""

import ctypes
import os
import platform
import re
from pathlib import Path

import llvmlite.binding as llvm

from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.model.machine import Gpu, Hardware

# CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, _MINOR and _MAX_SHARED_MEMORY_PER_BLOCK_OPTIN in cuda.h
_ATTRIBUTES = (75, 76, 97)


def _cpu_model() -> str:
    named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1].strip() if named else llvm.get_host_cpu_name()  # Arm kernels print no name


def _gpu(ordinal: int) -> Gpu | None:
    """The device as CUDA sees it. NVML alone would ignore CUDA_VISIBLE_DEVICES and MIG slices."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, major, minor, shared = (ctypes.c_int() for _ in range(4))
    memory = ctypes.c_size_t()
    if cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), ordinal):
        return None
    name, bus_id = ctypes.create_string_buffer(256), ctypes.create_string_buffer(32)
    cuda.cuDeviceGetPCIBusId(bus_id, len(bus_id), device)
    cuda.cuDeviceGetName(name, len(name), device)
    cuda.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    for value, attribute in zip((major, minor, shared), _ATTRIBUTES, strict=True):
        cuda.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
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
        shared.value,
    )


def probe_hardware(gpu: int | None = 0) -> Hardware:
    """`gpu` is the number of the device to ask, if any."""
    return Hardware(
        architecture=platform.machine(),
        cpu=_cpu_model(),
        cpu_family=llvm.get_host_cpu_name(),
        cpu_features=llvm.get_host_cpu_features().flatten(),
        cpus=os.cpu_count() or 1,
        usable_cpus=len(cpus_by_preference()),
        memory_bytes=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        gpu=None if gpu is None else _gpu(gpu),
        granted_gpus=int(
            os.environ.get("SLURM_GPUS_ON_NODE") or bool(os.environ.get("SLURM_STEP_GPUS"))
        ),
    )
