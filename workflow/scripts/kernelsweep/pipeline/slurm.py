"""What a job asks Slurm for, and what Slurm says when it has failed."""

import functools
import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelsweep.campaign.platforms import Platform

BASE_MEMORY_MB = 2000  # Snakemake, Python and the harness
START_UP_S = 120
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
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)
    return (
        int(match[1] or 0) * 1440 + int(match[2] or 0) * 60 + int(match[3]) if match else math.inf
    )


@functools.cache
def nodes_of(platform: Platform) -> Nodes | None:
    """None if Slurm lists no such partition."""
    rows = [
        line.split("|")
        for line in _ask(
            "sinfo", "--all", "--noheader", "--exact", "--format=%P|%c|%m|%l|%G|%f"
        ).splitlines()
    ]
    wanted = (platform.partition or "").split(",")
    rows = [
        row
        for row in rows
        if row[0].rstrip("*") in wanted or (not platform.partition and row[0].endswith("*"))
    ]
    rows = [row for row in rows if platform.constraint in row[5].split(",")] or rows
    if not rows:
        return None
    cpus, memory = (min(int(row[column].rstrip("+")) for row in rows) for column in (1, 2))
    return Nodes(
        cpus, memory, min(_minutes(row[3]) for row in rows), any("gpu" in row[4] for row in rows)
    )


def resources(
    platform: Platform,
    gpus: int,
    seconds: float,
    memory_bytes: int = 0,
    cpus: int | None = 1,
    timed: bool = False,
) -> dict[str, Any]:
    """`cpus` is None for as many as there are."""
    nodes = nodes_of(platform)
    assert nodes
    exclusive = timed and platform.exclusive
    model, _, count = (platform.gpus or "1").rpartition(":")
    return {
        "slurm_partition": platform.partition,
        "slurm_account": platform.account,
        "qos": platform.qos,
        "constraint": platform.constraint,
        "gres": ":".join(filter(None, ("gpu", model, str(max(gpus, int(count))))))
        if gpus
        else None,
        "slurm_extra": "--exclusive" if exclusive else None,
        # An exclusive job's step still gets only the CPUs that it asks for.
        "cpus_per_task": nodes.cpus if exclusive or cpus is None else min(cpus, nodes.cpus),
        "runtime": math.ceil((seconds + START_UP_S) / 60),
        "mem_mb": BASE_MEMORY_MB + math.ceil(1.25 * memory_bytes / 2**20),
        "most": {"runtime": min(nodes.most_minutes, 1e7), "mem_mb": nodes.memory_mb},
    }


def for_attempt(asked: dict[str, Any], name: str, attempt: int) -> Any:
    """Time and memory double with each retry, up to what the partition allows."""
    return (
        int(min(asked[name] * 2 ** (attempt - 1), asked["most"][name]))
        if name in asked["most"]
        else asked[name]
    )


def cause_of_failure(job_id: str) -> str | None:
    logs = "".join(
        path.read_text(errors="replace")[-10_000:]
        for path in Path(".snakemake/slurm_logs").rglob(f"{job_id}.log")
    )
    if re.search(
        "exceeded memory limit|oom[-_]kill", logs, re.IGNORECASE
    ):  # the state is then FAILED
        return _CAUSES["OUT_OF_MEMORY"]
    return _CAUSES.get(
        _ask("squeue", "--noheader", "--states=all", f"--jobs={job_id}", "--format=%T").strip()
    )
