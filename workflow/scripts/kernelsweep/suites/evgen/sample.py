"""One sample of the event generator: a whole launch, checked afterwards."""

import math
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.measure.sample import Timings, WrongAnswer
from kernelsweep.suites.evgen import layout
from kernelsweep.suites.evgen.kernels import Stages
from kernelsweep.suites.evgen.launcher import Launcher, merge
from kernelsweep.suites.evgen.subprocesses import subprocesses
from kernelsweep.suites.me.check import PARAMETERS, Checker, compare
from kernelsweep.suites.me.kernel_cpu import CpuKernel
from kernelsweep.suites.me.process import parse_process

TOLERANCE = 1e-6  # boosted to the laboratory, events lose digits in their invariants
PROTON = 2212


def _check(
    process: str, task: dict[str, Any], checked: dict[str, Any], builds: dict[str, Path]
) -> None:
    """Some of the events that the worker computed, again with scalar code."""
    parsed, scalar_build = parse_process(process), builds[f"scalar {process}"]
    momenta, scales = np.array(checked["momenta"]), np.array(checked["scales"])
    scalar = CpuKernel(scalar_build)
    checker = Checker(scalar, parsed, "double", {"scalar": scalar_build})
    checker(momenta, scalar(momenta, np.array([0.118]), PARAMETERS))
    compare(
        np.array(checked["me"]),
        scalar(momenta, scales[:, 1].copy(), PARAMETERS),
        TOLERANCE,
        "the scalar build",
    )
    if task["scale"] == "clustered":
        expected, setup = np.empty_like(scales), layout.setup_array(parsed.pdg_ids, task)
        Stages(builds["stages"])(
            "scales", setup, momenta, len(momenta), scales.shape[1] - 2, expected, np.empty(64)
        )
        if not np.allclose(scales, expected, TOLERANCE, 0):
            raise WrongAnswer("the scales differ from those of the scalar code")


def sample(builds: dict[str, Path], _seed: int, **options: Any) -> Timings:
    found = subprocesses(options["process"])
    shared = {role: str(builds[role]) for role in ("stages", "scales", "grid") if role in builds}
    first = next(iter(found.values()))[0]
    beams = (
        [PROTON] * 2
        if options["beams"] == "protons"
        else list(first.pdg_ids[:2][:: -1 if first.mirrored else 1])
    )
    with tempfile.TemporaryDirectory() as folder:
        tasks = [
            options
            | {
                "number": number,
                "channels": list(map(asdict, channels)),
                "events_file": f"{folder}/{number}.lhe",
            }
            | {"points": (options["events"] + number) // len(found)}
            | {"builds": shared | {"me": str(builds[f"me {process}"])}}
            for number, (process, channels) in enumerate(found.items())
        ]
        launcher = Launcher(options["on_gpu"], options["launcher"] == "persistent")
        start = time.monotonic()
        answers = [launcher.run(task) for task in tasks]
        launcher.stop()
        merging = time.monotonic()
        results = merge(tasks, answers, beams, Path(options["merged_file"]))
        end = time.monotonic()

    for process, task, answer in zip(found, tasks, answers, strict=True):
        if answer["checked"]:
            _check(process, task, answer["checked"], builds)
    if not 0 < results["cross_section"] < math.inf:
        raise WrongAnswer(
            f"the cross section is {results['cross_section']}: does any point pass the cuts at this sqrt_s?"
        )
    seconds = dict(launcher.seconds) | {"merging": end - merging}
    totals = {
        "total": end - start,
        "launch": sum(seconds.get(cause, 0) for cause in layout.LAUNCH_CAUSES),
    }
    notes = {
        "events_file": options["merged_file"],
        "subprocesses": len(found),
        "timer_reads": launcher.laps,
    }
    check = "the scalar double build, and MadGraph's values or Lorentz invariance"
    return Timings(check, [totals | seconds | results], notes=notes, events=dict(+launcher.events))
