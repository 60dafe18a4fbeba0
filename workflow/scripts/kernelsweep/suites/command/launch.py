"""How a command's cell is started."""

import math
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kernelsweep.backends.allocation import allocated_nodes, as_allocation_of
from kernelsweep.backends.shell import SetupFailed, after_setup, bash
from kernelsweep.measure.executables import is_executable
from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.failure import CannotStart
from kernelsweep.model.sample import Program
from kernelsweep.suites.command.preload_build import library_in, preloading

_SCRIPTS = (".py", ".sh", ".jl", ".R", ".pl", ".jar")
# The hook pins each rank, so no launcher is to do that unasked: Open MPI 4 and 5, Intel MPI, srun.
_UNBOUND = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "I_MPI_PIN": "off",
    "SLURM_CPU_BIND": "none",
}


def _for_launchers(cell: PlannedCell, environment: Mapping[str, str], hook: Path) -> dict[str, str]:
    assert cell.rank_rules
    ranks = cell.ranks if cell.rank_rules.knows_ranks else None
    if cell.nodes > max(1, len(allocated_nodes())):
        raise CannotStart(f"it needs {cell.nodes} nodes, and its job has fewer")
    ours = dict(_UNBOUND)
    if ranks:  # as many as a bare mpirun starts outside Slurm
        ours["OMPI_MCA_orte_set_default_slots"] = str(ranks)
    if cell.rank_rules.may_share:
        ours["SLURM_OVERCOMMIT"] = "1"
    # Newer Slurms would confine the daemons of mpirun, and so all ranks, to that many CPUs.
    if cell.threads and not re.search("mpirun|mpiexec", str(cell.options["script"])):
        ours["SLURM_CPUS_PER_TASK"] = str(cell.threads)
    typed = {name: environment[name] for name in cell.environment}
    whole = ours | as_allocation_of(environment, cell.nodes, ranks) | typed
    return preloading(whole, library_in(hook, "hook"))


def _programs_among(words: Iterable[str], folder: Path, search_path: str) -> Iterator[str]:
    """No other file counts, as it may be an output."""
    for word in words:
        path = os.path.abspath(folder / os.path.expanduser(word))
        if os.path.isfile(path) and (os.access(path, os.X_OK) or word.endswith(_SCRIPTS)):
            yield path
        elif "/" not in word and (found := shutil.which(word, path=search_path)):
            yield os.path.abspath(found)


def program(cell: PlannedCell, builds: Mapping[str, Path], scratch: Path) -> Program:
    options: Any = cell.options
    try:
        environment, setup = after_setup(options["setup"], cell.environment)
    except SetupFailed as reason:
        raise CannotStart(str(reason)) from None
    if "SLURM_JOB_ID" in environment:  # or an srun would wait for the CPUs of our own step
        environment["SLURM_OVERLAP"] = "1"
    if rules := cell.rank_rules:
        environment = _for_launchers(cell, environment, builds["hook"])
    origin = builds["kernel"] / "tree" if "kernel" in builds else None
    words = sorted(set(re.findall(r"[\w./+~-]+", options["script"])))
    if origin:  # a copy of its own, so that what it writes reaches no other sample
        found = (
            path for path in origin.rglob("*") if is_executable(path) and not path.is_symlink()
        )
        folder, executables = scratch, [scratch / path.relative_to(origin) for path in found]
    else:
        folder = Path(options["folder"])
        executables = [folder / word for word in words if is_executable(folder / word)]
    return Program(
        options["words"] or bash(options["script"]),
        environment,
        cell.threads,
        None if rules and not rules.knows_ranks else math.ceil(cell.ranks / cell.nodes),
        folder,
        executables=executables,
        named=list(_programs_among(words, folder, environment.get("PATH", ""))),
        origin=origin,
        inputs={name: os.path.abspath(path) for name, path in options.get("inputs", {}).items()},
        files=options.get("files", {}),
        prepare=bash(options["prepare"]) if "prepare" in options else (),
        cleanup=bash(options["cleanup"]) if "cleanup" in options else (),
        warmup=options.get("warmup", 0),
        ranks_folder=scratch.with_suffix(".ranks") if rules else None,
        setup=setup,
    )
