"""Benchmark campaigns for SIMD and CUDA kernels. The kernels are also a small library."""

import importlib
from typing import Any

# Imported on first use: every job and every sample imports this package, and most need neither.
_LIBRARY = {
    "matrix_element": "kernelsweep.kernels.me.library",
    "sort": "kernelsweep.kernels.sort.library",
}
__all__ = list(_LIBRARY)


def __getattr__(name: str) -> Any:
    if name not in _LIBRARY:
        raise AttributeError(f"module 'kernelsweep' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_LIBRARY[name]), name)
    return globals()[name]
