"""The only use of Snakemake beyond its published interfaces. Each function says why it must."""

import contextlib
import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args

from kernelsweep.cluster.sites import Executor
from snakemake_logger_plugin_kernelsweep import STARTED_IN

# The options under which Snakemake builds the DAG or reads the rules, but runs no job.
_RUN_NOTHING = (
    "dryrun", "touch", "lint", "dag", "rulegraph", "filegraph", "d3dag", "summary", "detailed_summary",
    "list_rules", "list_target_rules", "list_changes", "list_input_changes", "list_params_changes",
    "list_untracked", "list_conda_envs", "delete_all_output", "delete_temp_output", "unlock", "archive",
    "cleanup_metadata", "cleanup_shadow", "conda_cleanup_envs", "conda_create_envs_only", "containerize",
    "container_cleanup_images", "generate_unit_tests", "print_compilation",
)  # fmt: skip
_EXECUTORS = dict.fromkeys((None, "local", "dryrun", "touch"), Executor.LOCAL) | {
    "slurm": Executor.SLURM
}


@dataclass(frozen=True)
class Invocation:
    """Snakemake's command line, with its profiles applied."""

    is_remote: bool  # inside a cluster job, which reads the Snakefile again to run its one rule
    runs_jobs: bool
    is_dry_run: bool
    makes_own_report: bool  # --report
    executor: Executor
    uses_conda: bool
    profiles: list[str]
    config_files: list[Path]
    overrides: list[str]  # KEY=VALUE
    targets: list[str]
    forces_all: bool
    forced: list[str]  # rules and files
    limits_job_rate: bool  # further than Snakemake's default


def read_invocation() -> Invocation:
    """Snakemake gives a Snakefile no way to ask how it was started, so we parse its options again.

    What is to be measured depends on the executor, even in a dry run, and a configuration must be
    read as text, where Snakemake would turn 1.10 into 1.1.
    """
    with contextlib.chdir(STARTED_IN), contextlib.redirect_stderr(io.StringIO()):
        _, options = parse_args(sys.argv[1:])
    reports = bool(options.report or options.reporter) and not options.report_after_run
    rate = options.max_jobs_per_timespan
    return Invocation(
        is_remote=str(options.mode) != "default",
        runs_jobs=not (reports or any(getattr(options, name, None) for name in _RUN_NOTHING)),
        is_dry_run=options.dryrun,
        makes_own_report=reports,
        executor=_EXECUTORS.get(options.executor, Executor.OTHER),
        uses_conda=options.use_conda or "conda" in map(str, options.software_deployment_method),
        profiles=[options.profile] if isinstance(options.profile, str) else options.profile or [],
        config_files=[
            Path(os.path.relpath(STARTED_IN / file)) for file in options.configfile or ()
        ],
        overrides=options.config or [],
        targets=list(options.targets),
        forces_all=options.forceall,
        forced=[*(options.forcerun or ()), *(options.targets if options.force else ())],
        limits_job_rate=rate.max_jobs < 100 * rate.timespan,
    )


def lift_job_rate_limit(workflow: Any) -> None:
    """No option turns the limit off, and under any limit each finished job leaves a timer behind.

    Each wakes the scheduler every second, so after some hundred jobs it keeps a CPU busy beside the
    timed ones.
    """
    if workflow.scheduling_settings:
        workflow.scheduling_settings.max_jobs_per_timespan = None
