"""The `sort` suite's axes and metrics."""

import re
from typing import Any

from kernelsweep.backends.libraries import numpy_variables
from kernelsweep.backends.memory import require_memory
from kernelsweep.backends.targets import BACKENDS
from kernelsweep.kernels.sort.keytypes import DISTRIBUTIONS, DTYPES, KeyType
from kernelsweep.kernels.sort.variants import FASTEST_ON_GPU, VARIANTS, builder_of
from kernelsweep.model.build import AUTO, Build
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Axis, Recipe
from kernelsweep.suites.axes import is_on_cpu, is_on_gpu, on_cuda, one_of, or_auto, whole_number
from kernelsweep.suites.base import BaseSuite


def _bytes_needed(variant: str, on_gpu: bool, count: int, size: int) -> int:
    """The memory that a sort takes, on the GPU or the host that sorts."""
    padded = 1 << (count - 1).bit_length()
    if variant == "numpy" or (variant == "hybrid" and not on_gpu):
        return count * size
    if variant == "adaptive":
        return 2 * count * size
    if variant in ("hybrid", "cupy"):
        return int(2.25 * count * size)
    if on_gpu:
        return (count + padded * (padded > count)) * size
    return (count + padded * (padded > count) + padded * (variant == "fused")) * size


class SortSuite(BaseSuite):
    axes = {
        "backend": Axis(one_of(*BACKENDS), "native"),
        "variant": on_cuda(one_of(*VARIANTS), FASTEST_ON_GPU, "fused"),
        "log2n": Axis(whole_number(0, 40), lambda cell: "" if "n" in cell else 20),
        "n": Axis(whole_number(1, 2**40), lambda cell: 2 ** int(cell["log2n"]), excludes="log2n"),
        "dtype": Axis(one_of(*DTYPES), "int32"),
        "distribution": Axis(
            lambda text: one_of(*DISTRIBUTIONS)(re.sub("[_ ]", "-", text)), "uniform"
        ),
        "threads": Axis(whole_number(1, 1024), 1, applies=is_on_cpu),
        "block": on_cuda(
            or_auto(lambda text: int(one_of(*(str(2**bits) for bits in range(5, 11)))(text))),
            AUTO,
            512,
            is_on_gpu,
        ),
        "memory": Axis(one_of("pageable", "pinned"), "pageable", applies=is_on_gpu),
        "repeats": Axis(whole_number(1, 1000), 7),
    }
    reading = Reading(
        [
            Metric("sorting", "s", phase_of="total", kernel=True),
            Metric("total", "s"),
            Metric("transfer", "s", phase_of="total"),
            Metric("throughput", "1/s", "higher", rate_of="sorting", plotted=True),
            Metric("passes", "", better=None, plotted=True),
            Metric("bandwidth", "B/s", better=None),
            Metric("share_of_copy", "%", better=None, plotted=True),
        ]
    )

    def recipe(self, cell: Any, hardware: Hardware) -> Recipe:
        backend, variant, on_gpu = cell["backend"], cell["variant"], cell["backend"] == "cuda"
        builder = builder_of(variant, backend)
        if cell["threads"] > 1 and (on_gpu or variant == "plain"):
            raise Unavailable(f"{variant} on {backend} has no `threads`")
        if cell["memory"] == "pinned" and not on_gpu:
            raise Unavailable("pinned memory is for transfers to a GPU")
        options = {
            axis: cell[axis] for axis in ("variant", "n", "dtype", "distribution", "repeats")
        }
        size = KeyType(cell["dtype"]).bytes
        needed = _bytes_needed(variant, on_gpu, cell["n"], size)
        options["host_bytes"] = cell["n"] * size if on_gpu else needed
        require_memory(
            options["host_bytes"], hardware.memory_bytes, "at most can be free on this machine"
        )

        builds = {
            "keys": Build("kernelsweep.kernels.sort.keys", "native", {"dtype": cell["dtype"]})
        }
        if builder:
            code = ("variant", "dtype", "block") if on_gpu else ("dtype",)
            builds["kernel"] = Build(builder, backend, {axis: cell[axis] for axis in code})
        environment = {}
        if on_gpu:
            if hardware.gpu:
                require_memory(
                    needed, hardware.gpu.memory_bytes, f"at most can be free on {hardware.gpu.name}"
                )
            options |= {"memory": cell["memory"], "device_bytes": needed}
        else:
            options["threads"] = cell["threads"]
            if variant == "numpy":  # or it would pick the widest code that the CPU runs
                environment = numpy_variables(backend, hardware.architecture)
        sampler = f"kernelsweep.suites.sort.sample_{'cuda' if on_gpu else 'cpu'}"
        return Recipe(
            sampler,
            options,
            backend,
            builds,
            cell["threads"],
            environment,
            memory_bytes=options["host_bytes"],
        )
