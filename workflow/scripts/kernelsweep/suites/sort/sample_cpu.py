"""One sample of a sort on a CPU."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.memory import require_free_memory
from kernelsweep.backends.team import Team
from kernelsweep.measure.sample import Timings
from kernelsweep.suites.sort.sorters_cpu import cpu_sorter
from kernelsweep.suites.sort.timing import Keys, KeyTools, time_sorts


def sample(builds: dict[str, Path], seed: int, **options: Any) -> Timings:
    require_free_memory(options["host_bytes"])
    sort = cpu_sorter(options["variant"], builds.get("kernel"), options["dtype"])
    team = Team(options["threads"], pinned=True)

    def timed(keys: Keys) -> dict[str, float]:
        start = time.perf_counter()
        sort(keys, team)
        seconds = time.perf_counter() - start
        return {"total": seconds, "transfer": 0.0, "sorting": seconds}

    return time_sorts(
        timed, np.empty(options["n"], options["dtype"]), KeyTools(builds["keys"]), seed, options
    )
