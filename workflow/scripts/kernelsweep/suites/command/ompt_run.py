"""Run a command under the OMPT tool, and print its regions as a built-in suite's sample would."""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.artefact import read_facts
from kernelsweep.measure import isolation
from kernelsweep.measure.ranks import ProcessRegions, merge_ranks
from kernelsweep.measure.rounds import OWN_OUTPUT_BYTES
from kernelsweep.measure.sample import print_timings
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.sample import Program, Region, RegionInstance, Timings
from kernelsweep.suites.command import launch
from kernelsweep.suites.command.ompt_build import TOOL


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    inner = launch.program(cell, builds, scratch)
    # Under a name of its own, so that the user's PYTHONPATH cannot decide what this module is.
    environment = {
        **inner.environment,
        "KERNELSWEEP_PYTHONPATH": inner.environment.get("PYTHONPATH", ""),
    }
    environment["PYTHONPATH"] = isolation.own_environment()["PYTHONPATH"]
    tool, runtime = (builds["tool"] / TOOL).resolve(), read_facts(builds["tool"])["runtime"]
    arguments = [str(tool), runtime, str(scratch.parent.resolve()), *inner.command]
    command = [*isolation.own_module(__name__), *arguments]
    return replace(
        inner,
        command=command,
        environment=environment,
        kept_bytes=OWN_OUTPUT_BYTES,
        unprofiled=inner,
    )


@functools.cache
def _source_at(module: str, offset: int) -> tuple[str, str]:
    """The function and the line."""
    if not shutil.which("addr2line"):
        sys.exit("`regions: true` needs addr2line: install binutils")
    lines = subprocess.run(
        ["addr2line", "-fCie", module, hex(offset)], capture_output=True, text=True
    ).stdout.splitlines()
    function, place = lines[:2] if lines else ("??", "??")
    if len(lines) > 2 and "_omp_fn" in lines[-2]:  # the body begins with an inlined call
        function, place = lines[-2:]
    place = os.path.basename(place.split(" (discriminator")[0])
    return (
        re.sub(r"\._omp_fn.*| \[clone .*|^__\w+_MOD_", "", function),
        place if re.fullmatch(r"[^?]+:\d+", place) else "unknown: compile with -g",
    )


def _process(path: Path) -> ProcessRegions:
    """From the file that the tool wrote as one process ended."""
    first, *lines = path.read_text(errors="replace").splitlines()
    regions: dict[int, Region] = {}  # by the tool's number for each
    code: dict[int, tuple[str, int]] = {}
    timeline: list[RegionInstance] = []
    for line in lines:
        if line.startswith("instance"):
            number, *stamps = map(int, line.split()[1:])
            timeline += [[regions[number].address, *stamps]] if number in regions else []
        elif line.startswith("source"):  # which clang gives
            if named := re.match(r"source (\d+) ;(?:.*/)?(.*?);(.*);([1-9]\d*);\d+;;", line):
                number, location = int(named[1]), f"{named[2]}:{named[4]}"
                regions[number] = replace(regions[number], region=named[3], location=location)
                code.pop(number, None)
        else:
            *numbers, module = line.split(" ", 14)[1:]
            number, offset, level, ancestor, by_program, is_league, requested, instances, *times = (
                map(int, numbers)
            )
            wall_s, fork_s, wait_s, sync_s, lock_s = (nanoseconds / 1e9 for nanoseconds in times)
            code[number] = module, offset
            regions[number] = Region(
                address=f"{os.path.basename(module)}:{offset:#x}",
                level=level,
                ancestor_thread=ancestor,
                invoker="program" if by_program else "runtime",
                construct="teams" if is_league else "parallel",
                parallelism=requested,
                instances=instances,
                wall_s=wall_s, fork_s=fork_s, wait_s=wait_s, sync_s=sync_s, lock_s=lock_s,
            )  # fmt: skip
    for number, place in code.items():
        function, location = _source_at(*place)
        regions[number] = replace(regions[number], region=function, location=location)
    return ProcessRegions(int(first.split()[1]), list(regions.values()), timeline)


def main(tool: str, runtime: str, shared_folder: str, *command: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if own := environment.pop("KERNELSWEEP_PYTHONPATH"):
        environment["PYTHONPATH"] = own
    with tempfile.TemporaryDirectory(dir=shared_folder) as folder:
        # Preloading libomp also puts it in the place of GCC's libgomp, which has no OMPT. The tool
        # goes by its name alone, since LD_PRELOAD cannot hold a path with a space.
        ours = {"LD_PRELOAD": f"{TOOL}:{runtime}", "LD_LIBRARY_PATH": os.path.dirname(tool)}
        ours = {
            name: ":".join(filter(None, (value, environment.get(name))))
            for name, value in ours.items()
        }
        ours |= {"KERNELSWEEP_REGIONS": folder, "OMP_TOOL": "enabled", "OMP_TOOL_LIBRARIES": tool}
        start = time.perf_counter()
        status = subprocess.call(command, env=environment | ours, stdout=sys.stderr)
        wall = time.perf_counter() - start
        if status:
            sys.exit(status if status > 0 else 128 - status)
        processes = map(_process, sorted(Path(folder).glob("??????")))
        reports = sorted((p for p in processes if p.regions), key=lambda process: process.rank)
    if not reports:
        sys.exit(
            "no parallel region was seen. The program needs -fopenmp, dynamic linking, and a normal exit"
        )
    print_timings(
        Timings("", [{"wall": wall}], merge_ranks(reports, wall), timeline=reports[0].timeline)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
