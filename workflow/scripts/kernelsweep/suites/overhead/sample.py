"""One sample of a threaded workload. Ranks are processes that start together and do not talk."""

import multiprocessing
import os
import time
from ctypes import c_int64
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.registry import cpu_target

from kernelsweep.backends.load_cpu import NativeLibrary, aligned_empty
from kernelsweep.measure.ranks import merge_ranks
from kernelsweep.measure.sample import Timings, WrongAnswer
from kernelsweep.suites.overhead import layout as at
from kernelsweep.suites.overhead.check import check_walkers, expected_checksum

# Instances of the main region, then the size of the whole problem under strong scaling, and that of
# each thread's under weak: steps of work, or walkers.
SIZES = {"imbalance": (20, 720_000, 720_000), "fork-join": (5000, 0, 0), "qmc": (5, 192, 48)}
NANOSECOND = 1e-9
_start_together: Any = None  # a barrier, which only a fork can hand to a pool


def _rank(folder: Path, rank: int, options: dict[str, Any]) -> dict[str, Any]:
    workload, threads, ranks = options["workload"], options["threads"], options["ranks"]
    cpus = sorted(os.sched_getaffinity(0))
    if options["pinning"] == "true":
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
    size = per_thread * threads if options["scaling"] == "weak" else max(1, (whole + rank) // ranks)
    data = np.empty((at.GRID**3 + size * at.ROWS) * at.ELECTRONS if workload == "qmc" else 0)
    team = aligned_empty((threads + 1) * at.ROW, np.int64).reshape(-1, at.ROW)
    timeline = np.empty((at.TIMELINE_INSTANCES, 3 + 2 * threads), np.int64)
    for count in (1, instances):  # the first run warms up
        sums = np.zeros((at.MOST_REGIONS, at.SUMS_PER_REGION), np.int64)
        team[-1, [at.IS_DYNAMIC, at.RECORDED]] = options["schedule"] == "dynamic", 0
        team[-1, [at.SUMS_AT, at.TIMELINE_AT]] = sums.ctypes.data, timeline.ctypes.data
        _start_together.wait(60)
        start = time.perf_counter()
        run(team.ctypes.data, threads, count, size, data.ctypes.data)
        wall = time.perf_counter() - start

    regions = []
    for (name, location), row in zip(locations.items(), sums.tolist(), strict=False):
        if row[at.CHECKSUM] != instances * expected_checksum(name, threads, size):
            raise WrongAnswer(f"region {name} did not do the work that it was given")
        times = {
            "wall_s": row[at.WALL] * threads,
            "fork_s": row[at.FORK],
            "wait_s": row[at.WAIT],
            "sync_s": row[at.SYNC],
        }
        regions.append(
            {
                "address": name,
                "region": name,
                "location": location,
                "level": 0,
                "ancestor_thread": 0,
            }
            | {
                "invoker": "runtime",
                "construct": "parallel",
                "parallelism": threads,
                "instances": row[at.INSTANCES],
            }
            | {column: total * NANOSECOND / threads for column, total in times.items()}
        )
    if workload == "qmc":
        check_walkers(data, instances)
    rows = timeline[: team[-1, at.RECORDED]]
    shown = [[list(locations)[row[0]], *((row[1:] - rows[0, 1]).tolist())] for row in rows]
    return {
        "rank": rank,
        "application_s": wall,
        "regions": regions,
        "timeline": shown,
        "layer": numba.threading_layer(),
    }


def sample(builds: dict[str, Path], _seed: int, **options: Any) -> Timings:
    global _start_together
    forking, ranks = multiprocessing.get_context("fork"), options["ranks"]
    _start_together = forking.Barrier(ranks)
    if ranks == 1:
        reports = [_rank(builds["kernel"], 0, options)]
    else:
        with forking.Pool(ranks) as pool:
            reports = pool.starmap(
                _rank, [(builds["kernel"], rank, options) for rank in range(ranks)], 1
            )
    wall = max(report["application_s"] for report in reports)
    regions = merge_ranks(reports, wall)
    total = {
        column: sum(region[column] for region in regions)
        for column in ("wall_s", "fork_s", "wait_s", "sync_s")
    }
    metrics = {
        "wall": wall,
        "work": total["wall_s"] - total["fork_s"] - total["sync_s"],
        "fork": total["fork_s"],
    }
    metrics |= {"overhead": total["sync_s"], "wait": total["wait_s"]}
    metrics["join"] = total["sync_s"] - total["wait_s"]
    check = (
        "a direct determinant"
        if options["workload"] == "qmc"
        else "the closed form of each thread's work"
    )
    instances = dict.fromkeys(
        ("fork", "overhead"), round(sum(region["instances"] for region in regions))
    )
    timeline = reports[0]["timeline"] if os.environ["KERNELSWEEP_ROUND"] == "0" else []
    return Timings(
        check, [metrics], regions, {"threading_layer": reports[0]["layer"]}, instances, timeline
    )
