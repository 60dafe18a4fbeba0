"""The only use of Snakemake beyond its published interfaces. Each says why it must."""

import contextlib
import functools
import io
import os
import re
import sys
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from kernelsweep.cluster.sites import Executor
from snakemake_logger_plugin_kernelsweep import STARTED_IN

# The options under which Snakemake reads the rules, but runs no job.
_RUNS_NOTHING = re.compile(
    r"dryrun|touch|lint|unlock|archive|containerize|generate_unit_tests|print_compilation|(d3)?dag"
    r"|(rule|file)graph|(detailed_)?summary|(list|delete)_\w+|cleanup_(metadata|shadow)"
    r"|conda_(cleanup_envs|create_envs_only)|container_cleanup_images"
)
_EXECUTORS = dict.fromkeys((None, "local", "dryrun", "touch"), Executor.LOCAL)


class Invocation:
    """Snakemake's command line, with its profiles applied.

    A Snakefile has no way to ask how it was started, so we parse the options again. What is to be
    measured depends on the executor, even in a dry run, and a configuration must be read as text,
    where Snakemake would turn 1.10 into 1.1.
    """

    def __init__(self) -> None:
        # Through Snakemake's Python API there are no options, and `config` is all that we have.
        self.is_command_line = "snakemake" in Path(sys.argv[0]).parts[-2:]
        with contextlib.chdir(STARTED_IN), contextlib.redirect_stderr(io.StringIO()):
            _, given = parse_args(sys.argv[1:] if self.is_command_line else [])
        describes = any(on for name, on in vars(given).items() if _RUNS_NOTHING.fullmatch(name))
        executors, rate = _EXECUTORS | {"slurm": Executor.SLURM}, given.max_jobs_per_timespan
        self.is_remote = str(given.mode) != "default"  # in a cluster job, which runs one rule
        self.makes_own_report = bool(given.report or given.reporter) and not given.report_after_run
        self.runs_jobs = not (describes or self.makes_own_report)
        self.is_dry_run: bool = given.dryrun
        self.executor = executors.get(given.executor, Executor.OTHER)
        self.uses_conda = given.use_conda or "conda" in map(str, given.software_deployment_method)
        self.profiles = [given.profile] if isinstance(given.profile, str) else given.profile or []
        self.config_files = [Path(os.path.relpath(STARTED_IN / f)) for f in given.configfile or ()]
        self.overrides: list[str] = given.config or []  # KEY=VALUE
        self.targets: list[str] = list(given.targets)
        self.forced: list[str] = [*(given.forcerun or ()), *self.targets * given.force]
        self.forces_single_jobs = given.rerun_incomplete or any("/" in name for name in self.forced)
        self.limits_job_rate = rate.max_jobs < 100 * rate.timespan  # below Snakemake's default
        self._forces_all: bool = given.forceall

    def forces(self, rule: str) -> bool:
        """A module may have put words around the rule's name."""
        return self._forces_all or any(rule in n.split("_") for n in self.forced if "/" not in n)


def lift_job_rate_limit(workflow: Any) -> None:
    """No option turns the limit off, and under any limit each finished job leaves a timer behind.

    Each wakes the scheduler every second, so after some hundred jobs it keeps a CPU busy beside the
    timed ones.
    """
    if workflow.scheduling_settings:
        workflow.scheduling_settings.max_jobs_per_timespan = None


def extend_slurm_executor(subclass: type, **arguments: object) -> None:
    """An executor under another name would not take the profiles and options that users have."""
    init = functools.partialmethod(subclass.__init__, **arguments)  # type: ignore[misc]
    plugin = ExecutorPluginRegistry().get_plugin("slurm")
    plugin.executor = type(subclass.__name__, (subclass,), {"__init__": init})
