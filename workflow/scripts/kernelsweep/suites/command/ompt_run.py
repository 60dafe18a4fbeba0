"""Run a command under the OMPT tool, and print its regions as a built-in suite's sample would."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelsweep.backends.artefact import read_facts
from kernelsweep.measure import isolation
from kernelsweep.measure.ranks import merge_ranks
from kernelsweep.measure.rounds import OWN_OUTPUT_BYTES, Program
from kernelsweep.measure.sample import Timings, print_timings
from kernelsweep.suites.command import launch
from kernelsweep.suites.command.ompt_build import TOOL

_TIMES = ("wall_s", "fork_s", "wait_s", "sync_s", "lock_s")


def program(task: dict[str, Any], builds: dict[str, Path], scratch: Path) -> Program:
    inner = launch.program(task, builds, scratch)
    # Under a name of its own, so that the user's PYTHONPATH cannot decide what this module is.
    environment = {
        **inner.environment,
        "KERNELSWEEP_PYTHONPATH": inner.environment.get("PYTHONPATH", ""),
    }
    environment["PYTHONPATH"] = isolation.own_environment()["PYTHONPATH"]
    tool, runtime = (builds["tool"] / TOOL).resolve(), read_facts(builds["tool"])["runtime"]
    arguments = [str(tool), runtime, str(scratch.parent.resolve()), *inner.command]
    command = [*isolation.own_module(__name__), *arguments]
    return replace(inner, command=command, environment=environment, kept_bytes=OWN_OUTPUT_BYTES)


def _names(module: str, offsets: list[int]) -> dict[int, tuple[str, str]]:
    """The function and the line at each offset."""
    if not shutil.which("addr2line"):
        sys.exit("`regions: true` needs addr2line: install binutils")
    found = {}
    for offset in offsets:
        lines = subprocess.run(
            ["addr2line", "-fCie", module, hex(offset)], capture_output=True, text=True
        ).stdout.splitlines()
        function, place = lines[:2] if lines else ("??", "??")
        if len(lines) > 2 and "_omp_fn" in lines[-2]:  # the body begins with an inlined call
            function, place = lines[-2:]
        place = os.path.basename(place.split(" (discriminator")[0])
        known = re.fullmatch(r"[^?]+:\d+", place)
        found[offset] = (
            re.sub(r"\._omp_fn.*| \[clone .*|^__\w+_MOD_", "", function),
            place if known else "unknown: compile with -g",
        )
    return found


def _reports(folder: Path) -> list[dict[str, Any]]:
    reports: list[dict[str, Any]] = []
    offsets = defaultdict(set)
    for path in sorted(folder.glob("??????")):
        first, *lines = path.read_text(errors="replace").splitlines()
        sites: dict[int, dict[str, Any]] = {}
        timeline = []
        for line in lines:
            if line.startswith("instance"):
                site, *stamps = map(int, line.split()[1:])
                timeline += [[sites[site]["address"], *stamps]] if site in sites else []
                continue
            if line.startswith("source"):
                if named := re.match(r"source (\d+) ;(?:.*/)?(.*?);(.*);([1-9]\d*);\d+;;", line):
                    sites[int(named[1])] |= {
                        "region": named[3],
                        "location": f"{named[2]}:{named[4]}",
                    }
                continue
            *fields, module = line.split(" ", 14)[1:]
            site, offset, level, ancestor, by_program, is_league, requested, instances, *times = (
                map(int, fields)
            )
            offsets[module].add(offset)
            sites[site] = {
                "address": f"{os.path.basename(module)}:{offset:#x}",
                "where": (module, offset),
                "level": level,
                "ancestor_thread": ancestor,
                "invoker": "program" if by_program else "runtime",
                "construct": "teams" if is_league else "parallel",
                "parallelism": requested,
                "instances": instances,
                **{
                    column: nanoseconds / 1e9
                    for column, nanoseconds in zip(_TIMES, times, strict=True)
                },
            }
        reports.append(
            {"rank": int(first.split()[1]), "regions": list(sites.values()), "timeline": timeline}
        )
    names = {module: _names(module, sorted(own)) for module, own in offsets.items()}
    for region in (region for report in reports for region in report["regions"]):
        module, offset = region.pop("where")
        if "location" not in region:
            region["region"], region["location"] = names[module][offset]
    return sorted(
        (report for report in reports if report["regions"]), key=lambda report: report["rank"]
    )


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
        reports = _reports(Path(folder))
    if not reports:
        sys.exit(
            "no parallel region was seen. The program needs -fopenmp, dynamic linking, and a normal exit"
        )
    print_timings(
        Timings("", [{"wall": wall}], merge_ranks(reports, wall), timeline=reports[0]["timeline"])
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
