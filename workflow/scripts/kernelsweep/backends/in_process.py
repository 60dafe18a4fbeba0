"""Builds for the library functions. They are kept in the user's cache, for any process to load."""

import contextlib
import functools
import hashlib
import importlib
import importlib.util
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import llvmlite

from kernelsweep.backends.artefact import is_intact, read_facts, save_build
from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.backends.shapes import chosen, needs_trials, run_trials
from kernelsweep.backends.targets import BACKENDS, target_for
from kernelsweep.files import digest, locked
from kernelsweep.model.build import Artefact
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware, Target
from kernelsweep.wording import nearest

KEPT_DAYS = 30  # since a build's last use
_PACKAGE = Path(__file__).parents[1]


def choice(name: str, given: str, valid: Sequence[str]) -> str:
    if str(given).lower() not in valid:
        raise ValueError(f"there is no {name} {given!r}. {nearest(str(given), valid)}")
    return given.lower()


@functools.cache
def _hardware(gpu: int | None) -> Hardware:
    return probe_hardware(gpu)


@functools.cache
def available(backend: str, gpu: int = 0) -> Target:
    """The backend's target on this machine. Raises Unavailable if it has none."""
    hardware = _hardware(gpu if backend == "cuda" else None)
    target = target_for(choice("backend", backend, BACKENDS), hardware)
    if backend == "cuda" and "cupy" not in sys.modules and not importlib.util.find_spec("cupy"):
        raise Unavailable("CuPy is not installed; install the extra cuda12 or cuda13")
    return target


@functools.cache
def _code_key(builder: str) -> str:
    """Of the kernel's whole folder, and all below it. Following the imports would take too long."""
    content = hashlib.sha256()
    for folder in ("/".join(builder.split(".")[1:3]), "backends", "model"):
        for path in sorted((_PACKAGE / folder).rglob("*")):
            content.update(path.read_bytes() if path.suffix in (".py", ".cu") else b"")
    return content.hexdigest()


def _versions(backend: str) -> list[object]:
    """Importing numba for its version would take longer than all the rest."""
    numba = importlib.util.find_spec("numba")
    found: list[object] = [
        llvmlite.__version__,
        numba and Path(str(numba.origin)).with_name("_version.py").read_text(),
    ]
    if backend == "cuda":
        from cuda.bindings import nvrtc

        found.append(nvrtc.nvrtcVersion()[1:])
    return found


@functools.cache
def _for_this_process() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="kernelsweep-")


def _is_whole(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        return is_intact(folder) and all(
            hashlib.sha256(code.read_bytes()).hexdigest() == read_facts(code.parent)["code_sha256"]
            for code in folder.rglob("kernel.*")
            if code.suffix in (".o", ".cubin")
        )
    return False


def _forget_unused(cache: Path) -> None:
    for old in cache.iterdir():
        with contextlib.suppress(OSError):  # another process may be at it too
            if old.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                shutil.rmtree(old) if old.is_dir() else old.unlink()


def _build_in(cache: Path, key: str, make: Callable[[], Artefact]) -> Path:
    folder = cache / key
    if not _is_whole(folder):
        with locked(cache / f"{key}.lock"):
            if not _is_whole(folder):  # or a process that started beside us was quicker
                _forget_unused(cache)
                partial = Path(tempfile.mkdtemp(dir=cache))
                save_build(make(), partial)
                with contextlib.suppress(OSError):  # without locks, another may be there by now
                    if not _is_whole(folder):
                        shutil.rmtree(folder, ignore_errors=True)
                    partial.rename(folder)
                return partial if partial.exists() else folder
    if folder.stat().st_mtime < time.time() - 86400:
        with contextlib.suppress(OSError):
            os.utime(folder)
    return folder


@functools.cache
def built(builder: str, backend: str, gpu: int = 0, **options: Any) -> Path:
    """Keyed as a campaign's builds are: by the builder, its options, the code, the target and the compilers."""
    target = available(backend, gpu)
    key = f"{backend}-{digest(builder, options, _code_key(builder), target, _versions(backend))}"
    make = functools.cache(lambda: importlib.import_module(builder).build(target, **options))
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    try:
        return _build_in(Path(home, "kernelsweep", "builds"), key, make)
    except OSError:  # on many clusters' nodes, the home folder is read-only
        return _build_in(Path(_for_this_process().name), key, make)


def built_for_gpu(builder: str, gpu: int, **options: Any) -> Path:
    """In its best shape. `gpu` must be the current device."""
    folder, device = built(builder, "cuda", gpu, **options), _hardware(gpu).gpu
    if needs_trials(folder, device):
        run_trials(folder, device)
    return chosen(folder, device)[0]
