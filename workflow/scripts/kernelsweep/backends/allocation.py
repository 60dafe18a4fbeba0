"""The Slurm allocation that this process runs in, if any, and how launchers are to use it."""

import functools
import os
import re
import subprocess
from collections.abc import Mapping

# What describes our own job step. A launcher would take it for a request.
_OF_A_STEP = re.compile(
    r"SLURM_(STEP_\w+|STEPID|CPU_BIND\w*|MEM_BIND\w*|PROCID|LOCALID|NODEID|GTIDS|TASK_PID|HINT"
    r"|CPUS_PER_TASK|TRES_PER_TASK|NTASKS_PER_\w+|DISTRIBUTION|EXACT|EXCLUSIVE)|SRUN_CPUS_PER_TASK"
)


def ask_slurm(*command: str) -> str | None:
    """None if it does not answer."""
    # A user's defaults for these commands would filter their answers.
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=True, env=plain
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


@functools.cache
def allocated_nodes() -> list[str]:
    """Ours comes first. There are none outside Slurm."""
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return []
    folded = ask_slurm("squeue", "--noheader", f"--jobs={job}", "--format=%N")
    names = folded and ask_slurm("scontrol", "show", "hostnames", folded.strip())
    return sorted((names or "").split(), key=lambda name: name != os.environ.get("SLURMD_NODENAME"))


def running_steps() -> set[str]:
    job = os.environ.get("SLURM_JOB_ID")
    steps = job and ask_slurm("squeue", "--noheader", "--steps", f"--jobs={job}", "--format=%i")
    return set((steps or "").split())


def as_allocation_of(
    environment: Mapping[str, str], nodes: int, ranks: int | None
) -> dict[str, str]:
    """So that srun and mpirun find just a cell's part of the job. `ranks` is None if unknown."""
    kept = {name: value for name, value in environment.items() if not _OF_A_STEP.fullmatch(name)}
    if not (names := allocated_nodes()[:nodes]):
        return kept
    cpus = len(os.sched_getaffinity(0))
    tasks = [len(range(node, ranks, nodes)) if ranks else cpus for node in range(nodes)]
    described = {
        ("NODELIST", "JOB_NODELIST"): ",".join(names),
        ("NNODES", "JOB_NUM_NODES"): nodes,
        ("NTASKS", "NPROCS"): ranks or nodes,
        ("TASKS_PER_NODE",): ",".join(map(str, tasks)),
        ("JOB_CPUS_PER_NODE",): f"{cpus}(x{nodes})",
    }
    if others := allocated_nodes()[
        nodes:
    ]:  # srun has no variable for that, so bash gets a function
        option = f"--exclude={','.join(others)}"
        kept["BASH_FUNC_srun%%"] = f'() {{ command srun {option} "$@"; }}'
        kept.setdefault("OMPI_MCA_plm_slurm_args", option)
    return kept | {f"SLURM_{key}": str(value) for keys, value in described.items() for key in keys}
