"""One campaign within one invocation of Snakemake."""

import atexit
import contextlib
import functools
import logging
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import snakemake_logger_plugin_kernelsweep as plugin
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import (
    DEFAULT_CONFIG,
    ConfigError,
    Configuration,
    as_typed,
    load_configuration,
    read_override,
)
from kernelsweep.cluster.sites import Executor
from kernelsweep.dag.command import command_for
from kernelsweep.dag.folder import claim, clear_errors, prepare
from kernelsweep.dag.progress import Progress, cluster_cost
from kernelsweep.dag.unpublished import lift_job_rate_limit, read_invocation
from kernelsweep.files import write_json
from kernelsweep.layout import OUTCOME, REPORT, RESULTS, TABLES, request_of, stamp_of
from kernelsweep.model.machine import ToolQuery
from kernelsweep.model.requests import DerivedRequest, Request
from kernelsweep.model.results import Outcome
from kernelsweep.plan.code import Code
from kernelsweep.plan.groups import tool_queries
from kernelsweep.plan.jobs import Plan, Planner
from kernelsweep.plan.probes import Probes, Unprobed, forget_probes
from kernelsweep.plan.receipts import Forced
from kernelsweep.plan.stamps import is_current
from kernelsweep.plan.stored import plan_stored, ran_on_a_cluster
from kernelsweep.records import load_record, save_record
from kernelsweep.store.attempts import attempts_of


class Campaign:
    def __init__(
        self, workflow: Any, checkpoints: Any, module_config: Mapping[str, object] | None
    ) -> None:
        """`module_config` is None unless the workflow is a module of another."""
        self._workflow, self._checkpoints, self._module_config = (
            workflow,
            checkpoints,
            module_config,
        )
        self.invocation = read_invocation()
        self._writes = self.invocation.runs_jobs and not self.invocation.is_remote
        self._was_derived = False
        self.hand_over = functools.cache(self._hand_over)
        plugin.shows_progress = self.invocation.runs_jobs

    def open(self, report: str) -> None:
        """Check the configuration and take the folder. `report` has a module's prefix in its path."""
        self.results = Path(report).parent
        if self.invocation.is_remote:
            return
        self._progress = Progress(self.results, self.invocation.executor)
        plugin.watchers.append(self._progress)
        with clear_errors():
            self._configuration = self._load()
            self._benchmarks = expand(self._configuration)
            self.code = Code(type(benchmark.suite).__module__ for benchmark in self._benchmarks)
            self._tools = self._tools_unless_stored()
            if self._writes:
                claim(self.results)
                self.code.copy_to(self.results)
                # Nothing but a probe can tell whether a local conda environment has changed.
                is_local = self.invocation.executor is Executor.LOCAL
                again = self._configuration.reprobe or self._forces("probe") or is_local
                if self._tools is not None and (self.invocation.uses_conda or not is_local):
                    forget_probes(self.results, every=again)
                atexit.register(self._print_summary, self.results.absolute())

    def _load(self) -> Configuration:
        overrides = dict(map(read_override, self.invocation.overrides))
        if self._module_config is None:
            files = self.invocation.config_files or [
                DEFAULT_CONFIG
            ]  # Snakemake would merge the two
            return load_configuration(files, overrides, self.results)
        given = as_typed(self._module_config)
        configuration = load_configuration([] if given else [DEFAULT_CONFIG], given, self.results)
        # The host's --config is meant for all its modules, so names of other benchmarks are no error.
        asked = str(overrides.get("remeasure", "")).split(",")
        own = [name for name in asked if name in (*configuration.benchmarks, "all")]
        return replace(configuration, remeasure=own or configuration.remeasure)

    def _tools_unless_stored(self) -> dict[str, ToolQuery] | None:
        """None if only a report is wanted, and it is of results that cannot be measured here."""
        invocation = self.invocation
        only_reports = invocation.targets == ["report"] or invocation.makes_own_report
        if only_reports and invocation.executor is Executor.LOCAL:
            if ran_on_a_cluster(self.results, self._benchmarks):
                return None
            if any(attempts_of(self.results, benchmark.name) for benchmark in self._benchmarks):
                with contextlib.suppress(ConfigError):  # the sources are elsewhere
                    return tool_queries(self._benchmarks)
                return None
        return tool_queries(self._benchmarks)

    def _forces(self, rule: str) -> bool:
        """A module may have put words around the rule's name."""
        names = [name for name in self.invocation.forced if "/" not in name]
        return self.invocation.forces_all or any(rule in name.split("_") for name in names)

    @functools.cached_property
    def _planner(self) -> Planner:
        invocation = self.invocation
        if invocation.executor is Executor.LOCAL or not invocation.limits_job_rate:
            lift_job_rate_limit(self._workflow)
        return Planner(
            self._configuration,
            self._benchmarks,
            self.code,
            invocation.executor,
            Forced(self._forces("build"), self._forces("measure"), tuple(invocation.forced)),
            command_for(invocation.config_files, invocation.profiles, invocation.uses_conda),
            may_write=self._writes,
            may_measure=not invocation.makes_own_report,
        )

    @functools.cached_property
    def _probes(self) -> Probes:
        probes = Probes(self.results, self._tools or {}, self.invocation.uses_conda)
        with clear_errors():
            for benchmark in self._benchmarks if self._tools is not None else ():
                for group in benchmark.groups:
                    for site in self._planner.sites(benchmark, group):
                        probes.job_for(site, "cpu")
            if self.invocation.is_dry_run and self.invocation.executor is Executor.SLURM:
                plan = self._planner.plan(probes.at_best)
                print(cluster_cost(plan, [probes.requests[job] for job in probes.missing]))
        self._progress.known.append(probes.requests)
        return probes

    @functools.cached_property
    def _plan(self) -> Plan:
        """Raises Unprobed, and is then tried again once the probe has run."""
        with clear_errors():
            if self._tools is None:
                plan = plan_stored(
                    self._configuration, self._benchmarks, self.code, self._planner.command
                )
            else:
                plan = self._planner.plan(self._probes.of)
            if self._writes:
                prepare(plan, self.results)
        self._progress.expect(plan)
        return plan

    def _plan_or_checkpoint(self) -> Plan:
        try:
            return self._plan
        except Unprobed as unprobed:
            self._checkpoints.probe.get(probe=Path(unprobed.args[0]).stem)  # which raises
            raise

    # What the rules ask.

    @property
    def cores(self) -> int:
        return self._workflow.cores

    def request(self, job: str) -> Request:
        if self.invocation.is_remote:
            return load_record(Request, self.results / request_of(job))
        if not (
            found := self._probes.requests.get(job) or self._plan_or_checkpoint().requests.get(job)
        ):
            sys.exit(f"{self.results / job} is not part of this campaign.")
        return found

    def _hand_over(self, job: str) -> None:
        if self._writes:
            with clear_errors():
                save_record(
                    self.results / request_of(job),
                    replace(self.request(job), code=self.code.folder),
                )

    def inputs(self, job: str) -> list[str]:
        if self.invocation.is_remote:
            return []
        try:
            request = self._plan.requests.get(job) or self.request(job)
        except Unprobed:
            # Snakemake would let outputs that exist stand, and never run the checkpoint behind them.
            if self._writes and job in (TABLES, REPORT):
                (self.results / stamp_of(job)).unlink(missing_ok=True)
                write_json(self.results / request_of(job), {"written": time.time()})
                return [*self._probes.missing, request_of(job)]
            request = self.request(job)
        # A run writes lost receipts itself, so no job for them is shown when nothing runs.
        inputs = [name for name in request.inputs if self._writes or name not in self._plan.lost]
        has_file = isinstance(request, DerivedRequest) and (self.results / request_of(job)).exists()
        return inputs + [request_of(job)] * has_file

    def state(self, job: str) -> str:
        request = self.request(job)
        assert isinstance(request, DerivedRequest)
        is_due = not (self._writes or is_current(job, request, self.results))
        return request.key + ", outdated" * is_due

    def probe_files(self, _wildcards: Any) -> list[str]:
        """All at once, since a checkpoint alone would send them through the queue one by one."""
        return [f"{RESULTS}/{job}" for job in self._probes.missing]

    def pending_files(self, _wildcards: Any) -> list[str]:
        """Snakemake would not miss a file between others that exist."""
        return [f"{RESULTS}/{job}" for job in self._plan_or_checkpoint().pending]

    # How a run ends.

    def _has_report(self, results: Path) -> bool:
        request = self._plan.requests[REPORT] if "_plan" in vars(self) else None
        return isinstance(request, DerivedRequest) and is_current(REPORT, request, results)

    def _print_summary(self, results: Path) -> None:
        """At exit, since Snakemake calls no hook in a module, or when there is nothing to do."""
        if self._was_derived or self._has_report(results):
            click.echo(f"\n{load_record(Outcome, results / OUTCOME).summary}")

    def report_despite_errors(self, logger: logging.Logger) -> None:
        """Snakemake makes no tables while a receipt is missing. We do, and they say why."""
        if self._has_report(self.results):  # only the gate has failed
            return
        plugin.catch_up(logger)
        pending = self._plan.pending if "_plan" in vars(self) else []
        if missing := [job for job in pending if not (self.results / job).exists()]:
            from kernelsweep.stages.derive import derive  # pandas and matplotlib are slow to import

            with clear_errors():
                derive(
                    self._plan,
                    self.results,
                    {job: self._progress.failure_of(job) for job in missing},
                )
            self._was_derived = True
        print(
            f"Finished results are kept, and the next run does only what is missing. Logs: {self.results}/logs",
            flush=True,
        )
