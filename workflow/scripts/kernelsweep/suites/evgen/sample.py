"""One sample of the event generator: a whole launch, checked afterwards."""

import math
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.kernels.evgen import layout
from kernelsweep.kernels.evgen.kernels import Stages
from kernelsweep.kernels.evgen.launcher import WorkerLauncher, merge
from kernelsweep.kernels.evgen.subprocesses import subprocesses
from kernelsweep.kernels.evgen.task import Integral, Physics, Task
from kernelsweep.kernels.me.check import PARAMETERS, Checker, compare
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.model.sample import Timings

TOLERANCE = 1e-6  # boosted to the laboratory, events lose digits in their invariants
PROTON = 2212
NO_ERROR = "the cross section rests on a few heavy points, so it has no error and may be far off; raise `events`"


def _check(process: str, physics: Physics, integral: Integral, builds: Mapping[str, Path]) -> None:
    """Some of the events that the worker computed, again with scalar code."""
    parsed, scalar_build = parse_process(process), builds[f"scalar {process}"]
    momenta, scales = np.array(integral.momenta), np.array(integral.scales)
    scalar = CpuKernel(scalar_build)
    checker = Checker(scalar, parsed, "double", {"scalar": scalar_build})
    checker(momenta, scalar(momenta, np.array([0.118]), PARAMETERS))
    compare(
        np.array(integral.matrix_elements),
        scalar(momenta, scales[:, 1].copy(), PARAMETERS),
        TOLERANCE,
        "the scalar build",
    )
    if physics.scale == "clustered":
        expected, setup = np.empty_like(scales), layout.setup_array(parsed.pdg_ids, physics)
        Stages(builds["stages"])(
            "scales", setup, momenta, len(momenta), scales.shape[1] - 2, expected, np.empty(64)
        )
        if not np.allclose(scales, expected, TOLERANCE, 0):
            raise WrongAnswer("the scales differ from those of the scalar code")


def sample(
    builds: Mapping[str, Path],
    _seed: int,
    process: str,
    events: int,
    launcher: str,
    seed: int,
    on_gpu: bool,
    merged_file: str,
    **settings: Any,
) -> Timings:
    found, physics = subprocesses(process), Physics(**settings)
    shared = {role: str(builds[role]) for role in ("stages", "scales", "grid") if role in builds}
    first = next(iter(found.values()))[0]
    beams = (
        [PROTON] * 2
        if physics.beams == "protons"
        else list(first.pdg_ids[:2][:: -1 if first.mirrored else 1])
    )
    with tempfile.TemporaryDirectory() as folder:
        tasks = [
            Task(
                physics=physics,
                channels=list(channels),
                points=(events + number) // len(found),
                seed=seed,
                number=number,
                builds=shared | {"me": str(builds[f"me {name}"])},
                events_file=f"{folder}/{number}.lhe",
            )
            for number, (name, channels) in enumerate(found.items())
        ]
        workers = WorkerLauncher(on_gpu, launcher == "persistent")
        start = time.monotonic()
        integrals = workers.run_all(tasks)
        merging = time.monotonic()
        results = merge(tasks, integrals, beams, Path(merged_file))
        end = time.monotonic()

    for name, integral in zip(found, integrals, strict=True):
        if integral.momenta:
            _check(name, physics, integral, builds)
    if not 0 < results["cross_section"] < math.inf:
        raise WrongAnswer(
            f"the cross section is {results['cross_section']}: does any point pass the cuts at this sqrt_s?"
        )
    seconds = dict(workers.seconds) | {"merging": end - merging}
    totals = {
        "total": end - start,
        "launch": sum(seconds.get(cause, 0) for cause in layout.LAUNCH_CAUSES),
    }
    notes: dict[str, str | int] = {
        "events_file": merged_file,
        "subprocesses": len(found),
        "timer_reads": workers.laps,
    }
    check = "the scalar double build, and MadGraph's values or Lorentz invariance"
    doubt = None if "cross_section_error" in results else NO_ERROR
    metrics = totals | seconds | results
    return Timings(check, [metrics], notes=notes, events=dict(+workers.events), doubt=doubt)
