"""One sample of a sort on a CPU."""

import time
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.backends.memory import require_free_memory
from kernelsweep.backends.placement import input_array
from kernelsweep.backends.team import Team
from kernelsweep.kernels.sort.sorters_cpu import cpu_sorter
from kernelsweep.model.sample import Timings
from kernelsweep.suites.sort.timing import Keys, KeyTools, time_sorts


def sample(
    builds: Mapping[str, Path],
    seed: int,
    variant: str,
    n: int,
    dtype: str,
    distribution: str,
    repeats: int,
    host_bytes: int,
    threads: int,
) -> Timings:
    require_free_memory(host_bytes)
    sort = cpu_sorter(variant, builds.get("kernel"), dtype)
    team = Team(threads, pinned=True)

    def timed(keys: Keys) -> dict[str, float]:
        start = time.perf_counter()
        sort(keys, team)
        seconds = time.perf_counter() - start
        return {"total": seconds, "transfer": 0.0, "sorting": seconds}

    return time_sorts(
        timed,
        input_array((n,), dtype),
        KeyTools(builds["keys"]),
        seed,
        variant,
        distribution,
        repeats,
    )
