"""One sample of a threaded workload."""

import time
from ctypes import c_int64, c_void_p
from pathlib import Path

import numba
import numpy as np
from numba.core.registry import cpu_target

from kernelsweep.backends.load_cpu import NativeLibrary, aligned_empty
from kernelsweep.measure.sample import Timings, WrongAnswer
from kernelsweep.suites.overhead import layout

INSTANCES = 20
STEPS = 720_000  # per instance of a region, over all threads: about 2 ms on one
NANOSECOND = 1e-9


def _expected_checksum(region: str, threads: int) -> int:
    shares = [1] * threads if region == "balanced" else list(range(1, threads + 1))
    steps = (STEPS // sum(shares) * share for share in shares)
    return INSTANCES * sum(
        (thread + 1) * pow(layout.MULTIPLIER, count, layout.MODULUS) % layout.MODULUS
        for thread, count in enumerate(steps)
    )


def sample(builds: dict[str, Path], seed: int, threads: int) -> Timings:
    # The object file calls numba's runtime and thread pool, which these two start.
    cpu_target.target_context.refresh()
    numba.set_num_threads(threads)
    library = NativeLibrary(builds["kernel"])
    workload = library.function(
        library.facts["entries"][0], c_void_p, c_void_p, c_int64, c_int64, c_int64
    )
    locations = library.facts["regions"]
    stamps = aligned_empty(threads * layout.STAMPS_PER_THREAD, np.int64)
    for instances in (2, INSTANCES):  # the first run warms up
        sums = np.zeros((len(locations), layout.SUMS_PER_REGION), np.int64)
        start = time.perf_counter()
        workload(stamps.ctypes.data, sums.ctypes.data, threads, instances, STEPS)
        wall = time.perf_counter() - start

    regions = []
    for (name, location), row in zip(locations.items(), sums.tolist(), strict=True):
        if row[layout.CHECKSUM] != _expected_checksum(name, threads):
            raise WrongAnswer(f"region {name} did not do the work that it was given")
        regions.append(
            {
                "region": name,
                "location": location,
                "instances": row[layout.INSTANCES],
                "wall_s": row[layout.WALL] * NANOSECOND,
                "fork_s": row[layout.FORK] * NANOSECOND / threads,
                "wait_s": row[layout.WAIT] * NANOSECOND / threads,
                "sync_s": row[layout.SYNC] * NANOSECOND / threads,
            }
        )
    overhead = sum(region["sync_s"] for region in regions)
    metrics = {
        "wall": wall,
        "work": sum(region["wall_s"] - region["fork_s"] for region in regions) - overhead,
        "fork": sum(region["fork_s"] for region in regions),
        "overhead": overhead,
        "wait": sum(region["wait_s"] for region in regions),
    }
    notes = {"threading_layer": numba.threading_layer()}
    return Timings("the closed form of each thread's work", [metrics], regions, notes)
