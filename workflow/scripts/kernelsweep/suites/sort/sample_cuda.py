"""One sample of a sort on a GPU, transfers included."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.load_cuda import Device
from kernelsweep.backends.memory import require_free_memory, require_memory
from kernelsweep.measure.sample import Timings
from kernelsweep.suites.sort.sorters_cuda import cuda_sorter
from kernelsweep.suites.sort.timing import Keys, KeyTools, time_sorts


def sample(builds: dict[str, Path], seed: int, **options: Any) -> Timings:
    device, count, dtype = Device(), options["n"], options["dtype"]
    require_free_memory(options["host_bytes"])
    require_memory(options["device_bytes"], device.free_bytes(), "are free on the GPU")
    sorter = cuda_sorter(device, options["variant"], builds.get("kernel"), dtype, count)
    keys = device.pinned(count, dtype) if options["memory"] == "pinned" else np.empty(count, dtype)

    def now() -> float:
        device.synchronize()
        return time.perf_counter()

    def copy_bandwidth() -> float:
        """Bytes read and written per second, as one half of the keys is copied over the other."""
        half = count // 2
        start = now()
        device.cupy.copyto(sorter.keys[:half], sorter.keys[half : 2 * half])
        return 2 * half * keys.itemsize / (now() - start)

    def timed(keys: Keys) -> dict[str, float]:
        copy = copy_bandwidth() if count > 1 else 0
        start = now()
        sorter.keys.set(keys)
        uploaded = now()
        sorter.sort()
        finished = now()
        sorter.keys.get(out=keys)
        end = now()
        sorting = finished - uploaded
        metrics = {
            "total": end - start,
            "transfer": (uploaded - start) + (end - finished),
            "sorting": sorting,
        }
        if sorter.passes and copy:
            bandwidth = sorter.passes * 2 * keys.nbytes / sorting
            metrics |= {
                "passes": sorter.passes,
                "bandwidth": bandwidth,
                "share_of_copy": 100 * bandwidth / copy,
            }
        return metrics

    return time_sorts(timed, keys, KeyTools(builds["keys"]), seed, options)
