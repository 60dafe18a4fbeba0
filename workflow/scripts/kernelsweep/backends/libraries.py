"""Environment variables that hold numpy, OpenBLAS and numba to a backend's instruction set."""

from kernelsweep.backends.targets import X86_TARGETS

_AVX512 = "X86_V4 AVX512_ICL AVX512_SPR"
# numpy cannot go below SSE4, and has no AVX-512 on 256 bits.
_NUMPY_DISABLED = {
    "none": f"X86_V3 {_AVX512}",
    "sse4": f"X86_V3 {_AVX512}",
    "avx2": _AVX512,
    "512y": _AVX512,
}
_OPENBLAS_CORES = {"none": "Nehalem", "sse4": "Nehalem", "avx2": "Haswell", "512y": "Haswell"}


def numpy_variables(backend: str, architecture: str) -> dict[str, str]:
    is_x86 = architecture == "x86_64"
    return {"NPY_DISABLE_CPU_FEATURES": _NUMPY_DISABLED.get(backend, "")} if is_x86 else {}


def library_variables(backend: str, architecture: str) -> dict[str, str]:
    variables = numpy_variables(backend, architecture)
    if backend == "none":
        variables["NUMBA_LOOP_VECTORIZE"] = "0"
    if architecture == "x86_64" and (target := X86_TARGETS.get(backend)):
        # The features must be set even if empty, or numba takes the host's.
        variables |= {"NUMBA_CPU_NAME": target.processor, "NUMBA_CPU_FEATURES": target.features}
        if backend in _OPENBLAS_CORES:
            variables["OPENBLAS_CORETYPE"] = _OPENBLAS_CORES[backend]
    return variables
