"""Load the user's file, call its functions with the axes that they name, and say where one failed."""

import contextlib
import importlib.util
import inspect
import itertools
import linecache
import os
import random
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.inputs.variables import CODE_FOLDER
from kernelsweep.model.failure import UsersError
from kernelsweep.model.recipe import Cell
from kernelsweep.suites.python.axis_values import typed_value

_OURS = ("variant", "backend", "threads")
_MOST_DETAIL = 400  # characters


@dataclass
class Call:
    """A variant's arguments. Those that came from `arguments` have names in `own`."""

    positional: list[Any]
    named: dict[str, Any]
    own: dict[str, int | str]  # their places among the two

    def __getitem__(self, name: str) -> Any:
        place = self.own[name]
        return self.named[place] if isinstance(place, str) else self.positional[place]

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(place := self.own[name], str):
            self.named[place] = value
        else:
            self.positional[place] = value


def _parameters(function: Any) -> list[inspect.Parameter]:
    """None are known of a function written in C."""
    try:
        return list(inspect.signature(getattr(function, "py_func", function)).parameters.values())
    except (TypeError, ValueError):
        return []


class UsersFile:
    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, path.resolve().parent
        is_taken = not path.stem.isidentifier() or importlib.util.find_spec(path.stem)
        self.module = types.ModuleType(f"users_{path.stem}" if is_taken else path.stem)
        self.module.__file__ = str(path.resolve())

    def load(self) -> None:
        sys.path.append(str(self._folder))  # last, so that a file such as select.py hides nothing
        sys.modules[self.module.__name__], sys.dont_write_bytecode = self.module, True
        exec(compile(self._path.read_bytes(), self._path.resolve(), "exec"), vars(self.module))

    def _is_theirs(self, file: str) -> bool:
        is_installed = "site-packages" in file or file.startswith(
            (CODE_FOLDER, sys.base_prefix + "/lib")
        )
        return Path(file).is_relative_to(self._folder) and not is_installed

    @contextlib.contextmanager
    def errors_shown(self) -> Iterator[None]:
        """With the user's own line, and none of ours or of a library."""
        try:
            yield
        except UsersError:
            raise
        except (Exception, SystemExit) as error:
            text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
            frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
            # A compiler names the line in its message.
            named = re.findall(r'File "([^"]+)", line (\d+)', text)[::-1]
            frames += [(os.path.abspath(file), int(line)) for file, line in named]
            where = ""
            for file, line in (frame for frame in frames if self._is_theirs(frame[0])):
                source = linecache.getline(file, line or 0).strip()
                where = f"{os.path.relpath(file)}, line {line} (`{source}`): "
            detail = " ".join(text.partition('\nFile "')[0].split())[:_MOST_DETAIL]
            raise UsersError(
                f"{where}{type(error).__name__}: {detail}".removesuffix(": ")
            ) from None

    def function(self, name: str) -> Callable[..., Any]:
        if not callable(found := getattr(self.module, name, None)):
            raise UsersError(f"{self._path} has no function {name!r}")
        return found

    def axes_of(self, name: str, cell: Cell) -> dict[str, Any]:
        """The axes that this function's signature names."""
        parameters = _parameters(self.function(name))
        takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
        names = {p.name for p in parameters}
        return {
            axis: typed_value(value)
            for axis, value in cell.items()
            if axis in names or (takes_all and axis not in _OURS)
        }

    def require_every_axis_used(self, cell: Cell, variants: list[str]) -> None:
        """Or its values would all measure the same thing."""
        functions = [name for name in ("arguments", *variants) if hasattr(self.module, name)]
        used = {axis for name in functions for axis in self.axes_of(name, cell)}
        for axis in cell.keys() - used - set(_OURS):
            raise UsersError(f"neither `arguments` nor a variant has a parameter named {axis!r}")

    def call(self, cell: Cell, seed: int) -> Call:
        """Fresh inputs for the cell's variant, the same each time."""
        make = self.function("arguments")
        takes_rng = any(parameter.name == "rng" for parameter in _parameters(make))
        rng = {"rng": np.random.default_rng(seed)} if takes_rng else {}
        random.seed(seed)
        np.random.seed(seed % 2**32)
        made = make(**self.axes_of("arguments", cell), **rng)
        variant = str(cell["variant"])
        axes, parameters = self.axes_of(variant, cell), _parameters(self.function(variant))
        names = [
            p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        ]
        if isinstance(made, Mapping) and all(isinstance(key, str) for key in made):
            is_for_all = not parameters or any(p.kind is p.VAR_KEYWORD for p in parameters)
            values = {
                k: v for k, v in made.items() if is_for_all or k in {p.name for p in parameters}
            }
            values = values or {names[0]: made}  # a dict that is itself the argument
            labels = dict(zip(values, values, strict=True))
        else:
            given = made if isinstance(made, tuple) else () if made is None else (made,)
            # An axis fills its own parameter, unless `arguments` has returned a value for that too.
            free = [name for name in names if name not in axes]
            order = free if len(given) <= len(free) else names
            order = [*order, *map(str, range(len(order), len(given)))]
            values = dict(zip(order, given, strict=False))
            labels = {f"argument {number}": name for number, name in enumerate(values, 1)}
        named = axes | values
        # By position where possible, since names cost time in each call.
        leading = list(itertools.takewhile(named.__contains__, names))
        leading += [name for name in values if name.isdecimal()]
        positional = [named.pop(name) for name in leading]
        places = {k: leading.index(name) if name in leading else name for k, name in labels.items()}
        return Call(positional, named, places)
