"""The backends by name, and what each compiles for on given hardware."""

from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware, Target

CPU_BACKENDS = ("none", "sse4", "avx2", "512y", "512z", "native")
BACKENDS = (*CPU_BACKENDS, "cuda")


# The x86-64 psABI levels, with the features that each lets the compiler use.
_V2 = ("sse4.2", "sse4.1", "ssse3", "popcnt")
_V3 = ("avx2", "fma", "avx", "bmi", "bmi2", "f16c", "lzcnt", "movbe", *_V2)
_V4 = ("avx512f", "avx512vl", "avx512bw", "avx512cd", "avx512dq", *_V3)
_REQUIRED = {"x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": _V4}

X86_TARGETS = {
    "none": Target("none", "x86-64"),
    "sse4": Target("sse4", "x86-64-v2", "", 128),
    "avx2": Target("avx2", "x86-64-v3", "", 256),
    "512y": Target("512y", "x86-64-v4", "", 256),
    "512z": Target("512z", "x86-64-v4", "-prefer-256-bit", 512),
}


def _enabled(features: str) -> list[str]:
    return [name[1:] for name in features.split(",") if name.startswith("+")]


def _require(target: Target, hardware: Hardware) -> None:
    """Refuse code that would die of an illegal instruction on this hardware."""
    present = set(_enabled(hardware.cpu_features))
    for feature in (*_REQUIRED.get(target.processor, ()), *_enabled(target.features)):
        if feature not in present:
            raise Unavailable(f"{target.backend} needs {feature}, which {hardware.cpu} lacks")


def target_for(backend: str, hardware: Hardware) -> Target:
    if backend == "cuda":
        if hardware.gpu is None:
            raise Unavailable("no CUDA device was found")
        return Target(backend, hardware.gpu.architecture, shared_bytes=hardware.gpu.shared_bytes)
    if backend == "native":
        present = _enabled(hardware.cpu_features)
        bits = 512 if "avx512vl" in present else 256 if "avx2" in present else 128
        target = Target(backend, hardware.cpu_family, hardware.cpu_features, bits)
    elif hardware.architecture == "x86_64":
        target = X86_TARGETS[backend]
    elif backend == "none":
        target = Target(backend, "generic")
    else:
        raise Unavailable(f"{backend} needs an x86-64 CPU, and this is {hardware.architecture}")
    _require(target, hardware)
    return target
