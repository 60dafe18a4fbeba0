"""One sample of a sort on a GPU, transfers included."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kernelsweep.backends.load_cuda import Device
from kernelsweep.backends.memory import require_free_memory, require_memory
from kernelsweep.kernels.sort.sorters_cuda import cuda_sorter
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
    device_bytes: int,
    memory: str,
) -> Timings:
    device, count = Device(), n
    require_free_memory(host_bytes)
    require_memory(device_bytes, device.free_bytes(), "are free on the GPU")
    sorter, theirs = cuda_sorter(device, builds.get("kernel")), device.empty(count, dtype)
    keys = device.pinned(count, dtype) if memory == "pinned" else np.empty(count, dtype)

    def now() -> float:
        device.synchronize()
        return time.perf_counter()

    def copy_bandwidth() -> float:
        """Bytes read and written per second, as one half of the keys is copied over the other."""
        half = count // 2
        start = now()
        device.cupy.copyto(theirs[:half], theirs[half : 2 * half])
        return 2 * half * keys.itemsize / (now() - start)

    def timed(keys: Keys) -> dict[str, float]:
        copy = copy_bandwidth() if count > 1 else 0
        start = now()
        theirs.set(keys)
        uploaded = now()
        passes = sorter.sort(theirs)
        finished = now()
        theirs.get(out=keys)
        end = now()
        sorting = finished - uploaded
        metrics = {
            "total": end - start,
            "transfer": (uploaded - start) + (end - finished),
            "sorting": sorting,
        }
        if passes and copy:
            bandwidth = passes * 2 * keys.nbytes / sorting
            metrics |= {
                "passes": passes,
                "bandwidth": bandwidth,
                "share_of_copy": 100 * bandwidth / copy,
            }
        return metrics

    return time_sorts(timed, keys, KeyTools(builds["keys"]), seed, variant, distribution, repeats)
