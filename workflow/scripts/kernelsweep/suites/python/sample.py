"""One sample of a user's function.

A job's samples share a folder. The first of a cell compiles into it, and the baseline leaves its answer there.
"""

import atexit
import gc
import json
import os
import pickle
import platform
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kernelsweep.backends.libraries import library_variables
from kernelsweep.backends.load_cuda import Device
from kernelsweep.backends.transfer import as_cupy, is_on_gpu
from kernelsweep.files import atomic, digest, read_json, write_json
from kernelsweep.model.failure import UsersError, WrongAnswer
from kernelsweep.model.recipe import Cell
from kernelsweep.model.sample import Timings
from kernelsweep.suites.python import answers, rates, timing
from kernelsweep.suites.python.answers import Answer
from kernelsweep.suites.python.numba_cache import NumbaCache
from kernelsweep.suites.python.users_file import Call, UsersFile

RESULT = "the result"
NOTHING_TO_CHECK = (
    "its answer is unchecked, as the baseline returns nothing and changes no argument"
)
NO_REFERENCE = "its answer cannot be checked, as the first cells all fail. Put one that runs first"
UNSEEDED = "`arguments` gives other inputs each time. Give it a parameter `rng`, and draw from that"
REMEMBERS = "it remembers its results, so this is the time of looking one up"
ONE_IN_PLACE = ". Only one of the two changes its arguments; let both, or neither"
ONLY_NAN = "the baseline's answer holds only NaN"


def _contents(call: Call) -> dict[str, Answer]:
    return {name: dict(answers.flattened(name, call[name])) for name in call.own}


def _are_same(a: Answer, b: Answer) -> bool:
    return a.keys() == b.keys() and all(answers.is_same(a[part], b[part]) for part in a)


class _Cell:
    """Loads the file and calls the variant once, which compiles it or loads what was compiled."""

    def __init__(
        self, file: UsersFile, cell: Cell, seed: int, variants: list[str], cache: NumbaCache
    ) -> None:
        self._file, self._cell, self._seed = file, cell, seed
        self.device = Device() if cell["backend"] == "cuda" else None
        if self.device:
            self.device.synchronize()  # so that making the context does not count as compiling
        file.load()
        self.loading_s = cache.compile_s  # of functions that are given their types
        file.require_every_axis_used(cell, variants)
        self.function = file.function(str(cell["variant"]))
        self.first_s = self.call()

    def call(self) -> float:
        """With fresh arguments. Keeps the answer, and returns the seconds."""
        self._call = call = self.arguments()
        before = _contents(call)
        start = time.perf_counter()
        self._result = self.function(*call.positional, **call.named)
        if self.device:
            self.device.synchronize()
        seconds = time.perf_counter() - start
        if isinstance(self._result, Iterator):
            raise UsersError(
                f"{self._cell['variant']} returns an iterator, whose work would not be timed"
            )
        after = _contents(call)
        self.changed = [
            name
            for name in before
            if isinstance(call[name], Iterator) or not _are_same(before[name], after[name])
        ]
        self.answer = dict(answers.flattened(RESULT, self._result))
        self.answer |= {part: value for own in after.values() for part, value in own.items()}
        self.outputs = [part for part in self.answer if part.startswith((RESULT, *self.changed))]
        return seconds

    def has_steady_inputs(self) -> bool:
        first, second = (_contents(self.arguments()) for _ in range(2))
        return all(_are_same(first[name], second[name]) for name in first)

    def arguments(self) -> Call:
        call = self._file.call(self._cell, self._seed)
        moved: dict[int, Any] = {}  # an array that is given twice stays one array
        for name, value in [(name, call[name]) for name in call.own]:
            if self.device and _is_movable(value):
                if id(value) not in moved:
                    moved[id(value)] = self.device.upload(value)
                call[name] = moved[id(value)]
        return call

    def transfer_s(self) -> float:
        """To move the arguments to the GPU, and the result and those that changed back."""
        assert self.device
        call = self._file.call(self._cell, self._seed)
        on_host = [call[name] for name in call.own if _is_movable(call[name])]
        results = self._result if isinstance(self._result, tuple | list) else [self._result]
        back = {
            id(a): a for a in (*results, *map(self._call.__getitem__, self.changed)) if is_on_gpu(a)
        }

        def there_and_back() -> None:
            assert self.device
            list(map(self.device.upload, on_host))
            self.device.synchronize()
            for array in back.values():
                as_cupy(array).get()

        return min(timing.on_the_host(there_and_back) for _ in range(2))


def _is_movable(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biufc"


def _run_reference(reference: Cell, options: Mapping[str, Any]) -> None:
    """In a process with its own backend and threads. If it fails, its own cell says why."""
    own = library_variables(str(options["cell"]["backend"]), platform.machine())
    environment = {name: value for name, value in os.environ.items() if name not in own}
    environment |= library_variables(str(reference["backend"]), platform.machine())
    environment |= {
        name: str(reference["threads"]) for name in os.environ if name.endswith("_THREADS")
    }
    asked = json.dumps({**options, "cell": reference, "task": "answer"})
    command = [*sys.orig_argv[:-2], "{}", asked]
    subprocess.run(command, env=environment, capture_output=True)


def sample(
    builds: Mapping[str, Path],
    seed: int,
    task: Literal["time", "answer", "trace"] = "time",
    **options: Any,
) -> Timings:
    cell, folder = options["cell"], Path(options["folder"])
    own = folder / digest(cell)
    (cache := NumbaCache(own)).survive_a_crash()
    os.environ["CUPY_CACHE_DIR"] = str(folder / "cupy")
    if task == "trace":  # compiled anew, so that the headers are seen
        os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    _spacer = bytearray(
        random.Random(seed).randrange(1000, 60_000)
    )  # moves the arrays from round to round
    gc.set_threshold(200_000)  # much of numba's start goes to collections that free nothing
    atexit.register(gc.freeze)  # and so would its exit
    file = UsersFile(Path(options["file"]))
    with file.errors_shown():
        called = _Cell(file, cell, options["rng_seed"], options["variants"], cache)
    if not (first_call := own / "first-call.json").exists():
        write_json(first_call, [called.loading_s, called.first_s])
    if task == "answer" or (cell in options["references"] and not (own / "answer").exists()):
        with atomic(own / "answer") as saved:
            pickle.dump((called.answer, called.outputs), saved)
    if task != "time":
        return Timings("", [])

    check, doubt = _check(called, file, options)
    with file.errors_shown():
        clock = called.device.seconds if called.device else timing.on_the_host
        seconds = timing.Timer(called.function, called.arguments, called.changed, clock).seconds()
        loading_s, first_s = read_json(first_call)
        # A first call is always a little slower, from cold caches.
        metrics = {"time": seconds, "compile": loading_s + max(0, first_s - 2 * seconds)}
        if called.device:
            moving = called.transfer_s()
            metrics |= {"total": seconds + moving, "transfer": moving}
        counts = rates.counts_of(file, cell)
        if is_rechecked := bool(check) and not (own / "rechecked").exists():
            called.call()
    if is_rechecked:  # a function that keeps a state can be right in its first call alone
        _check(called, file, options, " after many calls")
        write_json(own / "rechecked", True)
    if hasattr(called.function, "cache_info"):
        doubt = REMEMBERS
    float_bytes = answers.float_bytes(called.answer)
    metrics |= rates.rates(counts, seconds, builds.get("roof"), cell, float_bytes, folder)
    return Timings(check, [metrics], doubt=doubt)


def _check(
    called: _Cell, file: UsersFile, options: Mapping[str, Any], when: str = ""
) -> tuple[str, str | None]:
    """What the answer was checked against, and any doubt. Raises WrongAnswer."""
    cell, folder = options["cell"], Path(options["folder"])
    inputs = {axis: cell[axis] for axis in file.axes_of("arguments", cell)}
    for reference in (given | inputs for given in options["references"]):
        path = folder / digest(reference) / "answer"
        if reference == cell:
            break
        if not (path.exists() or path.with_name("tried").exists()):
            _run_reference(reference, options)
            write_json(path.with_name("tried"), True)
        if path.exists():
            expected, outputs = pickle.loads(path.read_bytes())
            differing = (
                f"{axis}={value}" for axis, value in reference.items() if value != cell[axis]
            )
            whose = ", ".join(differing) + when
            try:
                tolerance = answers.Tolerance(*options["tolerance"])
                answers.require_equal(called.answer, expected, tolerance, whose)
            except WrongAnswer as wrong:
                if not called.has_steady_inputs():
                    raise UsersError(UNSEEDED) from None
                in_place = [
                    any(not o.startswith(RESULT) for o in own) for own in (called.outputs, outputs)
                ]
                raise WrongAnswer(f"{wrong}{ONE_IN_PLACE * (in_place[0] != in_place[1])}") from None
            return "the baseline's answer", _doubt([expected[name] for name in outputs])
    else:
        if options["references"]:
            raise UsersError(NO_REFERENCE)
    return "", None


def _doubt(outputs: list[Any]) -> str | None:
    if all(output is None for output in outputs):
        return NOTHING_TO_CHECK
    floats = [a for a in outputs if isinstance(a, np.ndarray) and a.dtype.kind in "fc" and a.size]
    return ONLY_NAN if floats and all(np.isnan(array).all() for array in floats) else None
