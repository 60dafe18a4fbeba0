"""Every use of Snakemake's unpublished settings. pyproject.toml bounds its version for them."""

import contextlib
import functools
import io
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args
from snakemake.settings.types import DeploymentMethod

DEFAULT_CONFIG = Path("config/config.yaml")


class Settings:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        resources = workflow.resource_settings
        # So that `snakemake report` needs no --cores. A default profile would cap Slurm jobs too.
        if resources.cores is None and resources.nodes is None:
            resources.cores = len(os.sched_getaffinity(0))
            workflow.register_resource("_cores", resources.cores)

    @property
    def config_files(self) -> list[Path]:
        """--configfile replaces the default campaign, where Snakemake would merge the two."""
        return [Path(path) for path in self._workflow.overwrite_configfiles] or [DEFAULT_CONFIG]

    @property
    def config_overrides(self) -> dict[str, Any]:
        return dict(self._workflow.config_settings.config or {})

    @property
    def is_main_process(self) -> bool:
        """False inside a cluster job, which reads the Snakefile again to run its one rule."""
        return self._workflow.is_main_process

    @property
    def uses_conda(self) -> bool:
        return DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method

    @property
    def is_quiet(self) -> bool:
        return bool(self._workflow.output_settings.quiet)

    @property
    def wants_snakemakes_text(self) -> bool:
        output = self._workflow.output_settings
        return output.verbose or output.printshellcmds or output.dryrun or output.debug_dag

    # The rest are known only once the DAG is being built, so only input functions may ask.

    @property
    def only_describes(self) -> bool:
        """--report, --dag and the like, which need the whole DAG and run none of it."""
        return self._workflow.executor_plugin is None

    @property
    def runs_jobs(self) -> bool:
        return not (self.only_describes or self._workflow.dryrun or self._workflow.touch)

    @functools.cached_property
    def is_local(self) -> bool:
        if not self._workflow.dryrun:
            return self._workflow.local_exec
        # A dry run's workflow has forgotten the executor that it stands in for.
        with contextlib.redirect_stderr(io.StringIO()):
            return parse_args(sys.argv[1:])[1].executor != "slurm"

    @property
    def cores(self) -> int:
        return self._workflow.cores

    @property
    def forces_measuring(self) -> bool:
        dag = self._workflow.dag_settings
        return dag.forceall or "measure" in dag.forcerun

    def carry_on_after_failures(self) -> None:
        """--keep-going and --rerun-incomplete, which are safe as no rule's output is precious.

        The caller holds this folder's own lock, so any lock of Snakemake's is a dead run's.
        """
        self._workflow.dag_settings.force_incomplete = True
        self._workflow.execution_settings.keep_going = True
        for lock in Path(".snakemake/locks").glob("*.lock"):
            lock.unlink()

    def calm_the_scheduler(self) -> None:
        """With a rate limit, each finished job leaves a timer that wakes it every second.

        After some hundred jobs, that keeps a CPU busy beside the timed ones. Each time, it weighs
        every waiting job.
        """
        scheduling = self._workflow.scheduling_settings
        scheduling.subsample = scheduling.subsample or 64
        limit = scheduling.max_jobs_per_timespan
        if self.is_local or (limit and limit.max_jobs >= 100 * limit.timespan):  # the default
            scheduling.max_jobs_per_timespan = None

    def invocation(self, on_cluster: bool) -> str:
        """The command for this campaign, as the manual would give it."""
        installed = Path(self._workflow.basedir).name == "project"
        words = ["kernelsweep", "run"] if installed else ["snakemake"]
        words += ["--profile", "slurm"] if on_cluster else ["--cores", "8"]
        words += ["--sdm", "conda"] * self.uses_conda
        given = [os.path.relpath(path) for path in self._workflow.overwrite_configfiles]
        return shlex.join([*words, *(["--configfile", *given] if given else [])])
