"""What Slurm says about its nodes, and about a job that has failed."""

import functools
import math
import re
import subprocess
from dataclasses import dataclass

from kernelsweep.campaign.platforms import Platform

_CAUSES = {
    "TIMEOUT": "it reached Slurm's time limit; raise the benchmark's `timeout`, which the limit follows",
    "OUT_OF_MEMORY": "it ran out of memory; for a command, raise `memory`",
    "CANCELLED": "it was cancelled; run again",
    "NODE_FAIL": "its node failed; run again",
    "PREEMPTED": "it was preempted; run again",
}


@dataclass(frozen=True)
class Nodes:
    """What every node of a platform has."""

    cpus: int
    memory_mb: int
    most_minutes: float
    has_gpus: bool  # on some of them


def _ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _minutes(limit: str) -> float:
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    return int(match[1] or 0) * 1440 + int(match[2] or 0) * 60 + int(match[3])


@functools.cache
def nodes_of(platform: Platform) -> Nodes | None:
    """None if Slurm lists no such partition."""
    listing = _ask("sinfo", "--all", "--noheader", "--exact", "--format=%P|%c|%m|%l|%G|%f")
    rows = [line.split("|") for line in listing.splitlines()]
    if platform.partition:
        rows = [row for row in rows if row[0].rstrip("*") in platform.partition.split(",")]
    else:
        rows = [row for row in rows if row[0].endswith("*")]  # the default
    rows = [row for row in rows if platform.constraint in row[5].split(",")] or rows
    if not rows:
        return None
    cpus, memory = (min(int(row[column].rstrip("+")) for row in rows) for column in (1, 2))
    has_gpus = any("gpu" in row[4] for row in rows)
    return Nodes(cpus, memory, min(_minutes(row[3]) for row in rows), has_gpus)


def cause_of_failure(job_id: str, log: str) -> str | None:
    """`log` is what Slurm wrote for the job."""
    if re.search("exceeded memory limit|oom[-_]kill", log, re.IGNORECASE):
        return _CAUSES["OUT_OF_MEMORY"]  # without cgroups, the state is only FAILED
    state = _ask("squeue", "--noheader", "--states=all", f"--jobs={job_id}", "--format=%T")
    return _CAUSES.get(state.strip())
