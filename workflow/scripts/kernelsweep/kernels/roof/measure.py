"""Measure the limits. Each is the best of a few runs, as it should be a ceiling."""

import time
from collections.abc import Callable
from ctypes import c_int64, c_void_p
from pathlib import Path

import numpy as np
import psutil

from kernelsweep.backends.load_cpu import NativeLibrary
from kernelsweep.backends.load_cuda import Device
from kernelsweep.backends.team import Team
from kernelsweep.kernels.roof import CHAINS

REPEATS = 5
CPU_STEPS, GPU_STEPS = 2_000_000, 2048
CACHES = 8  # times the last cache's size is read and written
_CPU_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")


def _least(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _on_cpu(folder: Path, threads: int, float_bytes: int) -> tuple[float, float]:
    library, team = NativeLibrary(folder), Team(threads, pinned=True)
    update, peak = (
        library.function(n, c_void_p, c_int64) for n in ("update", f"peak{float_bytes}")
    )
    cache_kib = max(
        (int(p.read_text().rstrip("K\n")) for p in _CPU_CACHES.glob("*/size")), default=0
    )
    size = max(2**28, CACHES * 1024 * cache_kib * max(1, threads // 8))
    rows = np.empty(
        (threads, min(size, psutil.virtual_memory().available // 4) // threads // 64, 8)
    )
    team.each(list(rows), lambda row: row.fill(1))  # so that each lies near its thread
    moving = _least(lambda: team.each(list(rows), lambda row: update(row.ctypes.data, len(row))))
    lanes = library.facts[f"lanes{float_bytes}"]
    chains = list(np.full((threads, (CHAINS + 1) * lanes), 0.5, f"f{float_bytes}"))
    computing = _least(lambda: team.each(chains, lambda own: peak(own.ctypes.data, CPU_STEPS)))
    return 2 * rows.nbytes / moving, 2 * CHAINS * lanes * CPU_STEPS * threads / computing


def _on_gpu(folder: Path, float_bytes: int) -> tuple[float, float]:
    device = Device()
    size = min(CACHES * device.attribute("L2CacheSize"), device.free_bytes() // 4)
    source, destination = (device.empty(size // 8, np.uint64) for _ in range(2))
    (peak,) = device.kernels(folder, f"peak{float_bytes}").values()
    values = device.upload(np.full(2, 0.5, f"f{float_bytes}"))
    threads = 8 * 128 * device.resident_blocks(peak, 128, 0)
    moving, computing = (
        min(device.seconds(work) for _ in range(REPEATS))
        for work in (
            lambda: device.cupy.copyto(destination, source),
            lambda: device.stream(peak, threads, values, np.int32(GPU_STEPS)),
        )
    )
    return 2 * source.nbytes / moving, 2 * CHAINS * GPU_STEPS * threads / computing


def roof(folder: Path, on_gpu: bool, threads: int, float_bytes: int) -> tuple[float, float]:
    """Bytes read and written, and operations, per second. A fused multiply-add counts as two."""
    return _on_gpu(folder, float_bytes) if on_gpu else _on_cpu(folder, threads, float_bytes)
