"""Read the files that the OMPT tool writes, and find each region in the source."""

import functools
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from kernelsweep.measure.ranks import ProcessRegions
from kernelsweep.model.sample import Region, RegionInstance

_Code = tuple[str, int]  # a file, and an offset into it


@dataclass(frozen=True)
class _Site:
    region: Region  # with no address yet
    body: _Code
    call: _Code


@functools.cache
def _frames(module: str, offset: int) -> list[tuple[str, str]]:
    """Each function with its line, from the innermost that is inlined there to the real one."""
    if not shutil.which("addr2line"):
        sys.exit("`regions: true` needs addr2line: install binutils")
    command = ["addr2line", "-fCie", module, hex(offset)]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return list(zip(lines[::2], lines[1::2], strict=False)) or [("??", "??")]


def _plain(function: str) -> str:
    return re.sub(r"\._omp_fn.*| \[clone .*|^__\w+_MOD_", "", function)


def _source_of(body: _Code, named: str) -> tuple[str, str]:
    """The function and the line. Clang has `named` them."""
    if given := re.match(r";(?:.*/)?(.*?);(.*);([1-9]\d*);\d+;;", named):
        return given[2], f"{given[1]}:{given[3]}"
    frames = _frames(*body)
    function, place = frames[-1 if "_omp_fn" in frames[-1][0] else 0]  # past an inlined call
    place = os.path.basename(place.split(" (discriminator")[0])
    return _plain(function), place if re.fullmatch(
        r"[^?]+:\d+", place
    ) else "unknown: compile with -g"


def _site(fields: dict[str, str]) -> _Site:
    level, ancestor, by_program, is_league, requested, instances, *times = map(
        int, fields["site"].split()
    )
    wall_s, fork_s, wait_s, sync_s, lock_s = (nanoseconds / 1e9 for nanoseconds in times)
    places = (fields.get(kind, fields["body"]).split(" ", 1) for kind in ("body", "call"))
    body, call = ((module, int(offset)) for offset, module in places)
    function, location = _source_of(body, fields["source"])
    region = Region(
        address="", region=function, location=location, level=level, ancestor_thread=ancestor,
        invoker="program" if by_program else "runtime", construct="teams" if is_league else "parallel",
        parallelism=requested, instances=instances,
        wall_s=wall_s, fork_s=fork_s, wait_s=wait_s, sync_s=sync_s, lock_s=lock_s,
    )  # fmt: skip
    return _Site(region, body, call)


def _read(path: Path) -> tuple[ProcessRegions, dict[int, _Site]]:
    """Both know each region by the tool's number for it."""
    first, *lines = path.read_text(errors="replace").splitlines()
    fields, timeline = defaultdict[int, dict[str, str]](dict), list[RegionInstance]()
    for kind, number, rest in (line.split(" ", 2) for line in lines):
        if kind == "instance":
            timeline.append([int(number), *map(int, rest.split())])
        else:
            fields[int(number)][kind] = rest
    rank, began, ended = map(int, first.split()[1:])
    sites = {number: _site(own) for number, own in fields.items() if "body" in own}
    return ProcessRegions(rank, [], timeline, (began, ended)), sites


def read_processes(folder: Path) -> list[ProcessRegions]:
    """A region that is inlined into several functions is one in each. Copies within one add up."""
    files = [_read(path) for path in folder.glob("??????")]
    callers = defaultdict[_Code, dict[str, _Code]](dict)
    for site in sorted((s for _, sites in files for s in sites.values()), key=lambda s: s.call):
        callers[site.body].setdefault(_plain(_frames(*site.call)[-1][0]), site.call)

    def region_of(site: _Site) -> Region:
        caller, (module, offset) = site.region.region, site.body
        if len(callers[site.body]) > 1:
            module, offset = callers[site.body][caller := _plain(_frames(*site.call)[-1][0])]
        return replace(
            site.region, region=caller, address=f"{os.path.basename(module)}:{offset:#x}"
        )

    processes = []
    for process, sites in sorted(files, key=lambda file: (file[0].rank, file[0].span_ns)):
        regions = {number: region_of(site) for number, site in sites.items()}
        timeline: list[RegionInstance] = [
            [regions[int(number)].address, *stamps]
            for number, *stamps in process.timeline
            if number in regions
        ]
        if regions:
            processes.append(replace(process, regions=list(regions.values()), timeline=timeline))
    return processes
