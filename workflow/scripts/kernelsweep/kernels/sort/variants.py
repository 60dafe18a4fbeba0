"""Which variants each backend has, and what builds them."""

from kernelsweep.model.failure import Unavailable

CPU_VARIANTS = ("plain", "fused", "hybrid", "adaptive", "numpy")
CUDA_VARIANTS = ("v0", "v1", "v2", "fused", "hybrid", "cupy")
VARIANTS = tuple(dict.fromkeys(CPU_VARIANTS + CUDA_VARIANTS))
FASTEST_ON_GPU = "hybrid"


def builder_of(variant: str, backend: str) -> str | None:
    """The module that builds a variant. None for numpy and CuPy, which need no build."""
    variants = CUDA_VARIANTS if backend == "cuda" else CPU_VARIANTS
    if variant not in variants:
        raise Unavailable(f"{backend} has no variant {variant}; it has {', '.join(variants)}")
    if variant in ("numpy", "cupy"):
        return None
    return f"kernelsweep.kernels.sort.{'build_cuda' if backend == 'cuda' else variant}"
