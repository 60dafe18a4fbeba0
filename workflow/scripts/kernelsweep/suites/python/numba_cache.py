"""Keep what numba compiles for a cell, so that only its first sample waits for that."""

import functools
import importlib.abc
import importlib.machinery
import inspect
import os
import sys
import types
from collections import Counter
from pathlib import Path
from typing import Any

from kernelsweep.files import digest

_DECORATORS = ("jit", "njit", "vectorize", "guvectorize", "cfunc")
_UNUSABLE = "unusable"


class NumbaCache(importlib.abc.MetaPathFinder):
    """Turns caching on when numba is imported, so that a file that does not use it never waits for it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._decorated = folder, Counter[str]()
        self._timer: Any = None
        os.environ["NUMBA_CACHE_DIR"] = str(folder)
        sys.meta_path.insert(0, self)

    @property
    def compile_s(self) -> float:
        return self._timer.duration if self._timer and self._timer.done else 0

    def survive_a_crash(self) -> None:
        """Some code, such as a recursive function, crashes when it comes from numba's cache.

        So a fork goes on from here. If it is killed, this process goes on, and compiles.
        """
        is_in_use = any(self._folder.glob("*/*/*.nbi")) and not (self._folder / _UNUSABLE).exists()
        if is_in_use and (child := os.fork()):
            if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) >= 0:
                os._exit(status)
            (self._folder / _UNUSABLE).touch()

    def _decorate(
        self, numba: Any, decorator: Any, function: Any, *given: Any, **options: Any
    ) -> Any:
        """Each gets a folder of its own, as numba's key leaves out options such as `parallel`."""
        if inspect.isfunction(function) and os.path.isfile(function.__code__.co_filename):
            place = f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"
            self._decorated[place] += 1
            numba.config.CACHE_DIR = str(self._folder / digest(place, self._decorated[place]))
            options["cache"] = not (self._folder / _UNUSABLE).exists()
        return decorator(*given, **options)(function)

    def _wrapped(self, numba: Any, decorator: Any) -> Any:
        @functools.wraps(decorator)
        def with_cache(*given: Any, **options: Any) -> Any:
            if given and inspect.isfunction(given[0]):
                return self._decorate(numba, decorator, *given, **options)
            return lambda function: self._decorate(numba, decorator, function, *given, **options)

        return with_cache

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != "numba" or not (spec := importlib.machinery.PathFinder.find_spec(name)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_wrap(numba: types.ModuleType) -> None:
            execute(numba)
            self._timer = numba.core.event.TimingListener()
            numba.core.event.register("numba:compile", self._timer)
            for decorator in _DECORATORS:
                setattr(numba, decorator, self._wrapped(numba, getattr(numba, decorator)))

        loader.exec_module = execute_and_wrap
        return spec
