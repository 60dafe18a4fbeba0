"""Run a command under the OMPT tool, and print its regions as a built-in suite's sample would."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.artefact import read_facts
from kernelsweep.measure import isolation
from kernelsweep.measure.ranks import merge_ranks
from kernelsweep.measure.rounds import OWN_OUTPUT_BYTES
from kernelsweep.measure.sample import print_timings
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.sample import Program, Timings
from kernelsweep.suites.command import launch
from kernelsweep.suites.command.ompt_files import read_processes
from kernelsweep.suites.command.preload_build import library_in, preloading


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    inner = launch.program(cell, builds, scratch)
    # Under a name of its own, so that the user's PYTHONPATH cannot decide what this module is.
    environment = {
        **inner.environment,
        "KERNELSWEEP_PYTHONPATH": inner.environment.get("PYTHONPATH", ""),
    }
    environment["PYTHONPATH"] = isolation.own_environment()["PYTHONPATH"]
    tool, runtime = library_in(builds["tool"], "tool"), read_facts(builds["tool"])["runtime"]
    arguments = [str(tool), runtime, str(scratch.parent.resolve()), *inner.command]
    command = [*isolation.own_module(__name__), *arguments]
    return replace(
        inner,
        command=command,
        environment=environment,
        kept_bytes=OWN_OUTPUT_BYTES,
        unprofiled=inner,
    )


def main(tool: str, runtime: str, shared_folder: str, *command: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if own := environment.pop("KERNELSWEEP_PYTHONPATH"):
        environment["PYTHONPATH"] = own
    with tempfile.TemporaryDirectory(dir=shared_folder) as folder:
        # Preloading libomp also puts it in the place of GCC's libgomp, which has no OMPT.
        environment = preloading(environment, Path(tool), Path(runtime))
        ours = {"KERNELSWEEP_REGIONS": folder, "OMP_TOOL": "enabled", "OMP_TOOL_LIBRARIES": tool}
        start = time.perf_counter()
        status = subprocess.call(command, env=environment | ours, stdout=sys.stderr)
        wall = time.perf_counter() - start
        if status:
            sys.exit(status if status > 0 else 128 - status)
        reports = read_processes(Path(folder))
    if not reports:
        sys.exit(
            "no parallel region was seen. The program needs -fopenmp, dynamic linking, and a normal exit"
        )
    regions = merge_ranks(reports, wall)
    print_timings(Timings("", [{"wall": wall}], regions, timeline=reports[0].timeline))


if __name__ == "__main__":
    main(*sys.argv[1:])
