"""Skip a size that will not fit, before trying it."""

import psutil

from kernelsweep.model.failure import Unavailable
from kernelsweep.wording import format_bytes


def require_memory(needed_bytes: int, free_bytes: int, where: str) -> None:
    if needed_bytes > free_bytes:
        raise Unavailable(
            f"needs {format_bytes(needed_bytes)} of memory, and {format_bytes(free_bytes)} {where}"
        )


def require_free_memory(needed_bytes: int) -> None:
    require_memory(needed_bytes, psutil.virtual_memory().available, "are free on this machine")
