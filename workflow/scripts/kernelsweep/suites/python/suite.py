"""The `python` suite's settings, axes and metrics."""

import ast
import contextlib
import functools
import itertools
import os
import tokenize
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from kernelsweep.backends.libraries import library_variables
from kernelsweep.backends.targets import BACKENDS, target_for
from kernelsweep.files import digest
from kernelsweep.inputs.hashes import content_hash
from kernelsweep.model.build import Build
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Axis, Cell, Recipe, Workspace
from kernelsweep.suites.axes import one_of, whole_number
from kernelsweep.suites.base import BaseSuite
from kernelsweep.suites.command.sources import find_inputs
from kernelsweep.suites.python.axis_values import read_alike
from kernelsweep.suites.settings import (
    BenchmarkSettings,
    SettingError,
    Values,
    fraction,
    lower_case,
)
from kernelsweep.wording import nearest

_HERE = "kernelsweep.suites.python"
_OWN_AXES = {
    "variant": Axis(str, ""),
    "backend": Axis(one_of(*BACKENDS), "native"),
    "threads": Axis(whole_number(1, 1024), 1),
}
MOST_REFERENCES = 8  # that are tried in turn, if the baseline cannot run
_Tolerance = Annotated[
    Annotated[float, Field(ge=0, allow_inf_nan=False)] | Literal["none"] | None,
    BeforeValidator(lambda value: fraction(lower_case(value))),
]


class PythonSettings(BenchmarkSettings):
    file: Annotated[str, Field(min_length=1)]
    tolerance: _Tolerance = None  # by default, it follows from the dtype
    absolute_tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    seed: Annotated[int, Field(ge=0)] = 1
    inputs: Values = []


def _top_level_names(path: Path) -> set[str] | None:
    """None if the file can define names in ways that its text does not show."""
    try:
        with tokenize.open(path) as file:
            tree = ast.parse(file.read(), path)
    except OSError as error:
        raise SettingError("file", f"cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        raise SettingError(
            "file", f"{path}{line} is not Python: {getattr(error, 'msg', error)}."
        ) from None
    names, pending = set(), list[ast.AST](tree.body)
    while pending:
        match node := pending.pop():
            case ast.FunctionDef() | ast.ClassDef():
                names.add(node.name)
                continue
            case ast.alias(name="*") | ast.Name(id="globals" | "exec" | "vars" | "setattr"):
                return None
            case ast.alias():
                names.add(node.asname or node.name)
            case ast.Name(ctx=ast.Store()):
                names.add(node.id)
        pending += ast.iter_child_nodes(node)
    return names


class PythonSuite(BaseSuite):
    schema = PythonSettings
    settings: PythonSettings
    runs_users_code = True
    reading = Reading(
        [
            Metric("time", "s", phase_of="total", kernel=True),
            Metric("total", "s"),
            Metric("transfer", "s", phase_of="total"),
            Metric("compile", "s", better=None),
            Metric("throughput", "1/s", "higher", rate_of="time"),
            Metric("bandwidth", "B/s", "higher", rate_of="time"),
            Metric("operations", "1/s", "higher", rate_of="time"),
            Metric("share_of_roof", "%", better=None),
            Metric("roof_bandwidth", "B/s", better=None),
            Metric("roof_operations", "1/s", better=None),
        ]
    )

    def __init__(self, settings: PythonSettings, workspace: Workspace) -> None:
        super().__init__(settings, workspace)
        self._path = Path(os.path.expanduser(settings.file))
        theirs = [name for name in settings.matrix if name.lower() not in _OWN_AXES]
        self.axes = _OWN_AXES | {name: Axis(str, "") for name in theirs}
        for name in theirs:
            if alike := read_alike(settings.matrix[name]):
                problem = (
                    "{} and {} reach your functions as one value. If they are names, write v{}."
                )
                raise SettingError(f"matrix.{name}", problem.format(*alike, alike[1]))
        variants = [v for name, v in settings.matrix.items() if name.lower() == "variant"]
        if not variants:
            raise SettingError("matrix", f"name the functions of {settings.file} under `variant`.")
        self._variants = variants[0]

    @functools.cached_property
    def _names(self) -> set[str] | None:
        return _top_level_names(self._path)

    @functools.cached_property
    def _sources(self) -> dict[str, object]:
        if not self.workspace.has_sources:
            return {}
        inputs = find_inputs(Path(), self.settings.inputs, self.workspace)
        return {
            "file_digest": content_hash(self._path, self.workspace.results),
            "inputs": [path for path, _ in inputs.values()],
            "inputs_digest": digest(inputs),
        }

    @functools.cached_property
    def _group_of(self) -> dict[str, int]:
        return {repr(cell): number for number, group in enumerate(self.groups) for cell in group}

    def find_sources(self, cell: Cell) -> None:
        if (names := self._names) is not None:
            if "arguments" not in names:
                raise SettingError("file", f"{self._path} has no function `arguments`.")
            if (variant := str(cell["variant"])) not in names:
                valid = nearest(variant, sorted(names - {"arguments", "counts"}))
                raise SettingError("matrix.variant", f"{self._path} has no {variant!r}. {valid}")
        assert self._sources

    def _references(self, cell: Cell, hardware: Hardware) -> list[Cell]:
        """The cells whose answer it must give: the baseline, or else the next that runs."""
        group, found = self.groups[self._group_of[repr(cell)]], []
        # If the variants are not compared, each has a group of its own, and the first is still right.
        is_compared = group[-1]["variant"] != group[0]["variant"]
        first = [] if is_compared else [group[0] | {"variant": self._variants[0]}]
        for other in itertools.chain(first, group):
            with contextlib.suppress(Unavailable):
                target_for(str(other["backend"]), hardware)
                found += [other] * (other not in found)
            if other == cell or len(found) == MOST_REFERENCES:
                break
        return found

    def recipe(self, cell: Any, hardware: Hardware) -> Recipe:
        backend, settings = cell["backend"], self.settings
        options = {
            "file": str(self._path),
            "cell": cell,
            "variants": self._variants,
            "references": [] if settings.tolerance == "none" else self._references(cell, hardware),
            "tolerance": [settings.tolerance, settings.absolute_tolerance],
            "rng_seed": settings.seed,
        }
        builds = {}
        if self.workspace.has_sources and "counts" in (self._names or ["counts"]):
            side = "cuda" if backend == "cuda" else "cpu"
            builds["roof"] = Build(f"kernelsweep.kernels.roof.build_{side}", backend)
        return Recipe(
            f"{_HERE}.sample",
            options | self._sources,
            backend,
            builds,
            cell["threads"],
            library_variables(backend, hardware.architecture),
            launcher=f"{_HERE}.launch",
        )
