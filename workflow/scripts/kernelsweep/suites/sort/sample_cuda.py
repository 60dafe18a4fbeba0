"""One sample of a sort on a GPU, transfers included."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device
from kernelsweep.measure.sample import Timings
from kernelsweep.suites.sort.timing import Keys, time_sorts

_TILE_KERNELS = {"v1": ("sort_blocks", "finish_blocks"), "v2": ("sort_tiles", "finish_tiles")}


def launches(variant: str, log2n: int, log2_tile: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The kernels to launch, in order, with their arguments after the keys."""
    first, finish = _TILE_KERNELS.get(variant, ("", ""))
    inside = log2_tile if first else 0  # steps of a stage that a block takes by itself
    if inside:
        yield first, ()
    for stage in range(inside + 1, log2n + 1):
        for step in reversed(range(inside, stage)):
            yield "global_step", (2**stage, 2**step)
        if inside:
            yield finish, (2**stage,)


def bitonic_sorter(device: Device, folder: Path, variant: str, log2n: int) -> Callable[[Any], None]:
    """A function that sorts 2^log2n keys on the device in place."""
    pairs = 2**log2n // 2
    threads = max(1, min(pairs, read_facts(folder)["block"]))
    plan = list(launches(variant, log2n, min(log2n, threads.bit_length())))
    kernels = device.kernels(folder, *{name for name, _ in plan})
    calls = [(kernels[name], tuple(map(np.uint64, arguments))) for name, arguments in plan]

    def sort(keys: Any) -> None:
        for kernel, arguments in calls:
            kernel((pairs // threads,), (threads,), (keys, *arguments))

    return sort


def sample(builds: dict[str, Path], seed: int, variant: str, log2n: int) -> Timings:
    device = Device()
    on_device = device.empty(2**log2n, np.int32)
    if variant == "cupy":
        sort = device.cupy.ndarray.sort
    else:
        sort = bitonic_sorter(device, builds["kernel"], variant, log2n)

    def now() -> float:
        device.synchronize()
        return time.perf_counter()

    def timed(keys: Keys) -> dict[str, float]:
        start = now()
        on_device.set(keys)
        uploaded = now()
        sort(on_device)
        finished = now()
        on_device.get(out=keys)
        end = now()
        transfer = (uploaded - start) + (end - finished)
        return {"total": end - start, "transfer": transfer, "sorting": finished - uploaded}

    return time_sorts(timed, seed, log2n, variant)
