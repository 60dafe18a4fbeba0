"""CUDA source to a cubin, with NVRTC. Needs neither a GPU nor a driver."""

import hashlib
import re
from typing import Any

from cuda.bindings import nvrtc

from kernelsweep.backends.load_cuda import CUBIN
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

SOURCE = "kernel.cu"
LISTING = "kernel.ptx"
_PRELUDE = """#ifndef DYNAMIC_SHARED
#define DYNAMIC_SHARED(type, name) extern __shared__ __align__(16) type name[]
#endif
"""
_PTX_INSTRUCTION = re.compile(r"^\s+(?:@!?%p\d+ )?([a-z][\w.:]*)\b.*;", re.MULTILINE)


def _checked(result: tuple[Any, ...]) -> Any:
    status, *values = result
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(f"NVRTC failed with {status.name}")
    return values[0] if values else None


def _fetch(program: Any, get_size: Any, get: Any) -> bytes:
    content = bytearray(_checked(get_size(program)))
    _checked(get(program, content))
    return bytes(content)


def resource_use(log: str) -> dict[str, int]:
    """The most that any kernel of the module uses, from ptxas's verbose log."""
    patterns = {
        "registers": r"Used (\d+) registers",
        "spill_store_bytes": r"(\d+) bytes spill stores",
        "spill_load_bytes": r"(\d+) bytes spill loads",
        "stack_bytes": r"(\d+) bytes stack frame",
    }
    use = {name: max(map(int, re.findall(pattern, log))) for name, pattern in patterns.items()}
    return use | {"shared_bytes": max(map(int, re.findall(r"(\d+) bytes smem", log)), default=0)}


def defined(**constants: object) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in constants.items())


def compile_cubin(source: str, target: Target) -> Artefact:
    source = _PRELUDE + source
    program = _checked(nvrtc.nvrtcCreateProgram(source.encode(), SOURCE.encode(), 0, [], []))
    options = [f"-arch={target.processor}".encode(), b"-std=c++17", b"--ptxas-options=-v"]
    options.append(b"--jump-table-density=50")  # or a long switch is a tree of branches
    if _checked(nvrtc.nvrtcVersion()) * 100 + nvrtc.nvrtcVersion()[2] >= 1209:
        options.append(b"--no-cache")  # a hit in the driver's cache would leave the log empty
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        log = _fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode()
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise RuntimeError(f"NVRTC could not compile the kernel: {log.rstrip(chr(0))}")
        cubin = _fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
        ptx = _fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX).rstrip(b"\0")
    finally:
        nvrtc.nvrtcDestroyProgram(program)
    mnemonics = _PTX_INSTRUCTION.findall(ptx.decode())
    mix: dict[str, object] = {
        "instructions": len(mnemonics),
        "fma": sum(m.startswith("fma.") for m in mnemonics),
    }
    mix |= {"code_sha256": hashlib.sha256(cubin).hexdigest()}
    return Artefact({CUBIN: cubin, LISTING: ptx, SOURCE: source.encode()}, mix | resource_use(log))
