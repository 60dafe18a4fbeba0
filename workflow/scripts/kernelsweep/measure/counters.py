"""The processor's counters over one untimed run, through perf_event_open(2)."""

import ctypes
import os
import platform
import struct
from collections.abc import Callable

# Each with its type and its number, from linux/perf_event.h.
EVENTS = {"cycles": (0, 0), "instructions": (0, 1), "cache misses": (0, 3), "branch misses": (0, 5)}
_SYSTEM_CALL = {"x86_64": 298, "aarch64": 241}
# Off until a child starts a program, inherited, and without the kernel, which needs no privilege.
_FLAGS = 1 << 0 | 1 << 1 | 1 << 5 | 1 << 6 | 1 << 12
_WITH_TIMES, _CLOSE_ON_EXEC = 3, 8


def _opened(kind: int, number: int) -> int:
    settings = struct.pack("IIQQQQQ16x", kind, 64, number, 0, 0, _WITH_TIMES, _FLAGS)
    call = _SYSTEM_CALL.get(platform.machine())
    return (
        ctypes.CDLL(None).syscall(call, settings, 0, -1, -1, ctypes.c_long(_CLOSE_ON_EXEC))
        if call
        else -1
    )


def has_counters() -> bool:
    """Most virtual machines have none."""
    if (file := _opened(*next(iter(EVENTS.values())))) >= 0:
        os.close(file)
    return file >= 0


def counted(run: Callable[[], object]) -> dict[str, int]:
    """Of the programs that `run` starts."""
    files = {name: file for name, event in EVENTS.items() if (file := _opened(*event)) >= 0}
    try:
        run()
        found = {name: struct.unpack("3Q", os.read(file, 24)) for name, file in files.items()}
    finally:
        for file in files.values():
            os.close(file)
    # A counter that had to take turns with others has seen only a part of the run.
    return {name: count * asked // ran for name, (count, asked, ran) in found.items() if ran}
