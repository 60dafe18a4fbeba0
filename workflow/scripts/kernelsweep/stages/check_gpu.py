"""`kernelsweep check-gpu`: every CUDA kernel against its reference, and then its speed."""

import functools
import itertools
import multiprocessing
import os
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import kernelsweep
from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.in_process import available, built, built_for_gpu
from kernelsweep.backends.load_cuda import Device
from kernelsweep.backends.probe import probe
from kernelsweep.kernels.evgen import layout
from kernelsweep.kernels.evgen.kernels import lockstep_scales
from kernelsweep.kernels.me.check import known_points
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.sort.keytypes import DISTRIBUTIONS, DTYPES
from kernelsweep.kernels.sort.sorters_cuda import cuda_sorter
from kernelsweep.kernels.sort.variants import CUDA_VARIANTS, FASTEST_ON_GPU
from kernelsweep.model.failure import Unavailable, WrongAnswer
from kernelsweep.report.numbers import format_quantity
from kernelsweep.suites.me import sample_cuda as me_sample
from kernelsweep.suites.overhead import sample_cuda as launch_sample
from kernelsweep.suites.sort.timing import KeyTools

VARIANTS = [variant for variant in CUDA_VARIANTS if variant != "cupy"]
CHECKED_COUNTS = (1, 1000, 70_001)
TIMED_LOG2N = (24, 28)  # the first for every dtype and distribution too
ARRAYS = 6  # that a timed sort needs room for, CuPy's included
REPEATS = 5
# Each with its precision and the events of a batch.
PROCESSES = (
    ("g g > t t~", "double", 2**21),
    ("g g > t t~ g", "double", 2**20),
    ("g g > t t~ g g", "double", 2**18),
    ("g g > t t~ g g", "mixed", 2**18),
    ("g g > t t~ g g", "single", 2**18),
    ("g g > t t~ g g g", "double", 2**15),
    ("u u~ > e+ e- g g g g", "double", 2**18),
)
_CLUSTERED = "u u~ > e+ e- g g g g"
_COLUMNS = ("Kernel", "Case", "Check", "Time", "Speed", "Launch shape")


class _Build(NamedTuple):
    builder: str
    backend: str
    options: dict[str, Any]

    def compiled(self) -> Path:
        return built(f"kernelsweep.kernels.{self.builder}", self.backend, 0, **self.options)

    def folder(self) -> Path:
        if self.backend != "cuda":
            return self.compiled()
        return built_for_gpu(f"kernelsweep.kernels.{self.builder}", 0, **self.options)


class _Row(NamedTuple):
    kernel: str
    case: str
    builds: dict[str, _Build]
    # From the builds' folders to the columns from Check to Speed. Raises WrongAnswer or Unavailable.
    run: Callable[[dict[str, Path]], tuple[str, ...]]


def _generated(tools: Path, count: int, dtype: str, distribution: str) -> np.ndarray:
    keys = np.empty(count, dtype)
    KeyTools(tools).generate(keys, distribution, 1)
    return keys


def _check_sort(dtypes: tuple[str, ...], builds: dict[str, Path]) -> tuple[str, ...]:
    device = Device()
    for dtype, distribution, count in itertools.product(dtypes, DISTRIBUTIONS, CHECKED_COUNTS):
        keys = _generated(builds[f"keys {dtype}"], count, dtype, distribution)
        cuda_sorter(device, builds[dtype]).sort(theirs := device.upload(keys))
        if not np.array_equal(theirs.get(), np.sort(keys)):
            raise WrongAnswer(f"{count} {distribution} {dtype} keys differ from numpy.sort's")
    return ("equals numpy.sort", "", "")


@functools.lru_cache(maxsize=1)
def _on_gpu(tools: Path, log2n: int, dtype: str, distribution: str) -> Any:
    device = Device()
    if ARRAYS * np.dtype(dtype).itemsize << log2n > device.cupy.cuda.Device().mem_info[1]:
        raise Unavailable("too large for this GPU")
    return device.upload(_generated(tools, 2**log2n, dtype, distribution))


def _time_sort(
    variant: str, case: tuple[int, str, str], builds: dict[str, Path]
) -> tuple[str, ...]:
    device, keys = Device(), _on_gpu(builds["keys"], *case)
    sorts = (lambda: kernelsweep.sort(keys, variant), lambda: device.cupy.sort(keys))
    if not device.cupy.array_equal(*(sort() for sort in sorts)):
        raise WrongAnswer("the keys differ from cupy.sort's")
    in_turns = [[device.seconds(sort) for sort in sorts] for _ in range(REPEATS)]
    ours, theirs = map(statistics.median, zip(*in_turns, strict=True))
    return ("equals cupy.sort", format_quantity(ours, "s"), f"{theirs / ours:.3g} x cupy.sort")


def _sort_rows() -> Iterator[_Row]:
    def kernel(variant: str, dtype: str) -> _Build:
        return _Build("sort.build_cuda", "cuda", {"variant": variant, "dtype": dtype})

    tools = {dtype: _Build("sort.keys", "native", {"dtype": dtype}) for dtype in DTYPES}
    for variant in VARIANTS:
        builds = {dtype: kernel(variant, dtype) for dtype in DTYPES}
        builds |= {f"keys {dtype}": build for dtype, build in tools.items()}
        check = functools.partial(_check_sort, DTYPES)
        yield _Row(f"sort {variant}", "each dtype and distribution", builds, check)
    cases = [(v, log2n, DTYPES[0], "uniform") for log2n in TIMED_LOG2N for v in VARIANTS]
    cases += [(FASTEST_ON_GPU, TIMED_LOG2N[0], dtype, "uniform") for dtype in DTYPES[1:]]
    cases += [(FASTEST_ON_GPU, TIMED_LOG2N[0], DTYPES[0], kind) for kind in DISTRIBUTIONS[1:]]
    for variant, log2n, dtype, distribution in cases:
        yield _Row(
            f"sort {variant}",
            f"2^{log2n} {dtype}, {distribution}",
            {"kernel": kernel(variant, dtype), "keys": tools[dtype]},
            functools.partial(_time_sort, variant, (log2n, dtype, distribution)),
        )


def _time_elements(case: tuple[str, str, int], builds: dict[str, Path]) -> tuple[str, ...]:
    timings = me_sample.sample(builds, 1, *case)
    seconds = statistics.median(repeat["me"] for repeat in timings.repeats)
    speed = f"{case[2] / seconds:.3g} events/s"
    return (f"equals {timings.check}", format_quantity(seconds, "s"), speed)


def _check_scales(builds: dict[str, Path]) -> tuple[str, ...]:
    process = parse_process(_CLUSTERED)
    momenta = known_points(process, None).momenta
    found, expected = np.empty(
        (2, len(momenta), 2 + layout.clusterings(layout.kinds_of(process.pdg_ids)))
    )
    lockstep_scales(builds["kernel"], True)(momenta, found)
    lockstep_scales(builds["scalar"], False)(momenta, expected)
    if not np.allclose(found, expected, 1e-9, 0):
        raise WrongAnswer("the scales differ from the CPU's")
    return ("equals the CPU's", "", "")


def _time_launch(builds: dict[str, Path]) -> tuple[str, ...]:
    (metrics,) = launch_sample.sample(builds, 1).repeats
    return ("every launch ran", format_quantity(metrics["wall"] / launch_sample.LAUNCHES, "s"), "")


def _other_rows() -> Iterator[_Row]:
    for process, precision, events in PROCESSES:
        options = {"process": process, "precision": precision, "massive_b": False}
        builds = {"kernel": _Build("me.codegen.emit_cuda", "cuda", options)}
        if precision != "double":
            builds["scalar"] = _Build("me.codegen.emit_cpu", "none", {"process": process})
        run = functools.partial(_time_elements, (process, precision, events))
        yield _Row(f"`{process}`", f"{events} events, {precision}", builds, run)
    shape = {"kinds": layout.kinds_of(parse_process(_CLUSTERED).pdg_ids), "alpha_s": 0.13}
    builds = {
        "kernel": _Build("evgen.build_scales_cuda", "cuda", shape),
        "scalar": _Build("evgen.build_scales_cpu", "none", shape),
    }
    yield _Row("clustered scales", f"`{_CLUSTERED}`", builds, _check_scales)
    builds = {"kernel": _Build("overhead.build_cuda", "cuda", {})}
    yield _Row("empty kernel", "launch and wait", builds, _time_launch)


def _compile(rows: list[_Row]) -> None:
    builds = {repr(build): build for row in reversed(rows) for build in row.builds.values()}
    print(f"Compiling {len(builds)} kernels, unless they are cached.", file=sys.stderr)
    workers, context = len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(16, workers), context) as pool:
        for build in builds.values():
            pool.submit(build.compiled)  # an error comes again in its row


def check_gpu() -> bool:
    """Prints a Markdown table. Returns whether every check held. Raises Unavailable."""
    available("cuda")
    machine, rows, is_right = probe(), [*_sort_rows(), *_other_rows()], True
    _compile(rows)
    gpu = machine.hardware.gpu
    assert gpu
    versions = ", ".join(f"{name} {version}" for name, version in machine.cuda_versions.items())
    print(f"{gpu.name} ({gpu.architecture}), driver {gpu.driver}, {versions}\n")
    print("|", " | ".join(_COLUMNS), "|\n|---|---|---|--:|--:|---|")
    for row in rows:
        try:
            folders = {role: build.folder() for role, build in row.builds.items()}
            shape = read_facts(folders["kernel"]).get("shape", "") if "kernel" in folders else ""
            cells = (*row.run(folders), shape)
        except Unavailable as reason:
            cells = (f"skipped: {reason}", "", "", "")
        except (WrongAnswer, RuntimeError, MemoryError) as error:  # as CuPy's and NVRTC's are
            cells, is_right = (f"**FAILED**: {str(error).partition(chr(10))[0]}", "", "", ""), False
        escaped = (cell.replace("|", "\\|") for cell in (row.kernel, row.case, *cells))
        print("|", " | ".join(escaped), "|", flush=True)
    return is_right
