"""One sample of a threaded workload. Ranks are processes that start together and do not talk."""

import functools
import multiprocessing
import os
import time
from collections.abc import Callable, Mapping
from ctypes import c_int64
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.registry import cpu_target

from kernelsweep.backends.load_cpu import NativeLibrary
from kernelsweep.backends.placement import aligned_empty, input_array
from kernelsweep.kernels.overhead import layout as at
from kernelsweep.kernels.overhead.check import check_walkers, expected_checksum
from kernelsweep.measure.ranks import ProcessRegions, merge_ranks
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.model.sample import Region, Timings

# Instances of the main region, then the size of the whole problem under strong scaling, and that of
# each thread's under weak: steps of work, or walkers.
SIZES = {"imbalance": (20, 720_000, 720_000), "fork-join": (5000, 0, 0), "qmc": (5, 192, 48)}
NANOSECOND = 1e-9
_start_together: Any = None  # a barrier, which only a fork can hand to a pool


def _rank(
    rank: int,
    *,
    folder: Path,
    workload: str,
    scaling: str,
    schedule: str,
    pinning: str,
    ranks: int,
    threads: int,
) -> tuple[ProcessRegions, float, str]:
    """Also returns the rank's time, and numba's threading layer."""
    cpus = sorted(os.sched_getaffinity(0))
    if pinning == "true":
        os.sched_setaffinity(
            0, {cpus[i % len(cpus)] for i in range(rank * threads, (rank + 1) * threads)}
        )
    # The object file calls numba's runtime and thread pool, which these two start.
    cpu_target.target_context.refresh()
    numba.set_num_threads(threads)
    library = NativeLibrary(folder)
    run, locations = (
        library.function(library.facts["entries"][0], *[c_int64] * 5),
        library.facts["regions"],
    )
    instances, whole, per_thread = SIZES[workload]
    size = per_thread * threads if scaling == "weak" else max(1, (whole + rank) // ranks)
    data = input_array(((at.GRID**3 + size * at.ROWS) * at.ELECTRONS if workload == "qmc" else 0,))
    team = aligned_empty((threads + 1) * at.ROW, np.int64).reshape(-1, at.ROW)
    timeline = np.empty((at.TIMELINE_INSTANCES, 3 + 2 * threads), np.int64)
    for count in (1, instances):  # the first run warms up
        sums = np.zeros((at.MOST_REGIONS, at.SUMS_PER_REGION), np.int64)
        team[-1, [at.IS_DYNAMIC, at.RECORDED]] = schedule == "dynamic", 0
        team[-1, [at.SUMS_AT, at.TIMELINE_AT]] = sums.ctypes.data, timeline.ctypes.data
        _start_together.wait(60)
        start = time.perf_counter()
        run(team.ctypes.data, threads, count, size, data.ctypes.data)
        wall = time.perf_counter() - start

    regions = []
    for (name, location), row in zip(locations.items(), sums.tolist(), strict=False):
        if row[at.CHECKSUM] != instances * expected_checksum(name, threads, size):
            raise WrongAnswer(f"region {name} did not do the work that it was given")
        per_thread_s = NANOSECOND / threads
        regions.append(
            Region(
                address=name,
                region=name,
                location=location,
                invoker="runtime",
                construct="parallel",
                parallelism=threads,
                instances=row[at.INSTANCES],
                wall_s=row[at.WALL] * NANOSECOND,
                fork_s=row[at.FORK] * per_thread_s,
                wait_s=row[at.WAIT] * per_thread_s,
                sync_s=row[at.SYNC] * per_thread_s,
            )
        )
    if workload == "qmc":
        check_walkers(data, instances)
    rows = timeline[: team[-1, at.RECORDED]]
    shown = [[list(locations)[row[0]], *((row[1:] - rows[0, 1]).tolist())] for row in rows]
    return ProcessRegions(rank, regions, shown), wall, numba.threading_layer()


def sample(
    builds: Mapping[str, Path], _seed: int, workload: str, ranks: int, **axes: Any
) -> Timings:
    global _start_together
    forking = multiprocessing.get_context("fork")
    _start_together = forking.Barrier(ranks)
    run: Callable[[int], tuple[ProcessRegions, float, str]] = functools.partial(
        _rank, folder=builds["kernel"], workload=workload, ranks=ranks, **axes
    )
    if ranks == 1:
        reports = [run(0)]
    else:
        with forking.Pool(ranks) as pool:
            reports = pool.map(run, range(ranks), 1)
    processes, walls, layers = zip(*reports, strict=True)
    wall = max(walls)
    regions = merge_ranks(processes, wall)
    total = {
        column: sum(getattr(region, column) for region in regions)
        for column in ("wall_s", "fork_s", "wait_s", "sync_s")
    }
    metrics = {
        "wall": wall,
        "work": total["wall_s"] - total["fork_s"] - total["sync_s"],
        "fork": total["fork_s"],
    }
    metrics |= {"overhead": total["sync_s"], "wait": total["wait_s"]}
    metrics["join"] = total["sync_s"] - total["wait_s"]
    check = "a direct determinant" if workload == "qmc" else "the closed form of each thread's work"
    instances = dict.fromkeys(
        ("fork", "overhead"), round(sum(region.instances or 0 for region in regions))
    )
    timeline = processes[0].timeline if os.environ["KERNELSWEEP_ROUND"] == "0" else []
    return Timings(check, [metrics], regions, {"threading_layer": layers[0]}, instances, timeline)
