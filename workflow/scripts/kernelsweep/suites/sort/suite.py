"""The `sort` suite's axes and metrics."""

from typing import Any

from kernelsweep.backends.probe import Hardware
from kernelsweep.backends.targets import BACKENDS, Unavailable
from kernelsweep.logs.metric import Metric
from kernelsweep.logs.reading import Reading
from kernelsweep.suites.interface import (
    Axis,
    Build,
    Recipe,
    Suite,
    one_of,
    require_memory,
    whole_number,
)

CPU_VARIANTS = ("fused", "numpy")
CUDA_VARIANTS = ("v0", "v1", "v2", "cupy")
# numpy picks the widest code that the CPU runs, so it is held to the backend that it is shown under.
_AVX512 = "X86_V4 AVX512_ICL AVX512_SPR"
_NUMPY_DISABLED = {
    "none": f"X86_V3 {_AVX512}",
    "sse4": f"X86_V3 {_AVX512}",
    "avx2": _AVX512,
    "512y": _AVX512,
}


def _recipe(cell: Any, hardware: Hardware) -> Recipe:
    backend, variant = cell["backend"], cell["variant"]
    variants = CUDA_VARIANTS if backend == "cuda" else CPU_VARIANTS
    if variant not in variants:
        raise Unavailable(f"{backend} has no variant {variant}; it has {', '.join(variants)}")
    options = {"variant": variant, "log2n": cell["log2n"]}
    size = 4 * 2 ** cell["log2n"]
    require_memory(size * (2 if variant == "fused" else 1), hardware.memory_bytes, "this machine")

    if backend == "cuda":
        if hardware.gpu:
            needed = size * (2 if variant == "cupy" else 1)
            require_memory(needed, hardware.gpu.memory_bytes, hardware.gpu.name)
        build = Build("kernelsweep.suites.sort.build_cuda", backend, {"variant": variant})
        builds = {} if variant == "cupy" else {"kernel": build}
        return Recipe("kernelsweep.suites.sort.sample_cuda", options, backend, builds)

    sampler = "kernelsweep.suites.sort.sample_cpu"
    if variant == "fused":
        return Recipe(
            sampler, options, backend, {"kernel": Build("kernelsweep.suites.sort.fused", backend)}
        )
    disabled = _NUMPY_DISABLED.get(backend, "") if hardware.architecture == "x86_64" else ""
    return Recipe(sampler, options, backend, environment={"NPY_DISABLE_CPU_FEATURES": disabled})


SUITE = Suite(
    axes={
        "backend": Axis(one_of(*BACKENDS), "native"),
        "variant": Axis(
            one_of(*CPU_VARIANTS, *CUDA_VARIANTS),
            lambda cell: "v2" if cell["backend"] == "cuda" else "fused",
        ),
        "log2n": Axis(whole_number(0, 40), 20),
    },
    reading=Reading(
        [
            Metric("sorting", "s", phase_of="total"),
            Metric("total", "s"),
            Metric("transfer", "s", phase_of="total"),
            Metric("throughput", "1/s", "higher", rate_of="sorting"),
        ]
    ),
    recipe=_recipe,
)
