"""Builds for the library functions, which last as long as the process."""

import functools
import importlib
import importlib.util
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kernelsweep.backends.artefact import save_build
from kernelsweep.backends.probe import probe_hardware
from kernelsweep.backends.targets import BACKENDS, target_for
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Target
from kernelsweep.wording import nearest

_folders: list[tempfile.TemporaryDirectory[str]] = []


def choice(name: str, given: str, valid: Sequence[str]) -> str:
    if str(given).lower() not in valid:
        raise ValueError(f"there is no {name} {given!r}. {nearest(str(given), valid)}")
    return given.lower()


def available(backend: str) -> Target:
    """The backend's target on this machine. Raises Unavailable if it has none."""
    target = target_for(
        choice("backend", backend, BACKENDS), probe_hardware(with_gpu=backend == "cuda")
    )
    if backend == "cuda" and "cupy" not in sys.modules and not importlib.util.find_spec("cupy"):
        raise Unavailable("CuPy is not installed; install the extra cuda12 or cuda13")
    return target


@functools.cache
def built(builder: str, backend: str, **options: Any) -> Path:
    target = available(backend)
    _folders.append(tempfile.TemporaryDirectory(prefix="kernelsweep-"))
    folder = Path(_folders[-1].name)
    save_build(importlib.import_module(builder).build(target, **options), folder)
    return folder
