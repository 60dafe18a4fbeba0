"""One campaign within one invocation of Snakemake."""

import atexit
import functools
import gc
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import snakemake_logger_plugin_kernelsweep as plugin
from kernelsweep import layout
from kernelsweep.campaign import config
from kernelsweep.campaign.cells import Benchmark, expand
from kernelsweep.cluster.sites import Executor
from kernelsweep.dag import folder
from kernelsweep.dag.folder import clear_errors
from kernelsweep.dag.progress import Progress, cluster_cost, note_ctrl_c
from kernelsweep.dag.unpublished import Invocation, extend_slurm_executor, lift_job_rate_limit
from kernelsweep.model.requests import DerivedRequest, Request
from kernelsweep.plan.code import Code
from kernelsweep.plan.groups import find_sources
from kernelsweep.plan.jobs import Plan, Planner
from kernelsweep.plan.probes import Probes, Unprobed
from kernelsweep.plan.receipts import Forced
from kernelsweep.plan.stored import plan_stored, ran_on_a_cluster
from kernelsweep.records import load_record, save_record
from kernelsweep.store.attempts import attempts_of


class Campaign:
    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self.workflow, self._checkpoints, self.invocation = workflow, checkpoints, Invocation()
        self._writes = self.invocation.runs_jobs and not self.invocation.is_remote
        self.hand_over = functools.cache(self._hand_over)
        plugin.shows_progress = self.invocation.runs_jobs

    def open(self, report: str, module_config: Mapping[str, object] | None) -> None:
        """Check the configuration and take the folder. `report` has a module's prefix in its path."""
        self.results, invocation = Path(report).parent, self.invocation
        if invocation.is_remote:
            return
        # A large DAG is millions of objects. Searching them for garbage costs seconds.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        self.progress = Progress(self.results, invocation.executor)
        plugin.watchers.append(self.progress.line_for)
        overrides = dict(map(config.read_override, invocation.overrides))
        with clear_errors():
            if module_config is None:
                files = invocation.config_files or [config.DEFAULT_CONFIG]  # replaced, not merged
                configuration = config.load_configuration(files, overrides, self.results)
            else:
                configuration = config.load_for_module(module_config, overrides, self.results)
            benchmarks = expand(configuration)
            self.code = Code(type(benchmark.suite).__module__ for benchmark in benchmarks)
            self._planner = Planner(
                configuration,
                benchmarks,
                self.code,
                invocation.executor,
                Forced(invocation.forces("build"), invocation.forces("measure"), invocation.forced),
                config.command_for(
                    invocation.config_files, invocation.profiles, invocation.uses_conda
                ),
                may_write=self._writes,
                may_measure=not invocation.makes_own_report,
            )
            self._as_stored = self._shows_what_is_stored(benchmarks)
            if self._writes:
                note_ctrl_c()
                folder.claim(self.results, measures=not self._as_stored)
                if invocation.executor is Executor.SLURM:
                    self._drive_slurm()
                self.code.copy_to(self.results)
                atexit.register(self.progress.print_summary, self.results.absolute())

    def _drive_slurm(self) -> None:
        from kernelsweep.dag import slurm_driver  # which loads the plugin

        self._planner.reuse.awaited_jobs = slurm_driver.wait_for_earlier_jobs(self.results)
        follow = slurm_driver.FollowingExecutor
        extend_slurm_executor(follow, progress=self.progress, results=self.results)

    def _shows_what_is_stored(self, benchmarks: list[Benchmark]) -> bool:
        """If only a report is wanted, and it is of results that cannot be measured here."""
        invocation = self.invocation
        only_reports = invocation.targets == ["report"] or invocation.makes_own_report
        may_show = only_reports and invocation.executor is Executor.LOCAL
        if may_show and ran_on_a_cluster(self.results, benchmarks):
            return True
        try:
            find_sources(benchmarks)
        except config.ConfigError as error:
            is_stored = may_show and any(attempts_of(self.results, b.name) for b in benchmarks)
            if not is_stored or folder.home_mark(self.results).exists():  # a slip, and not a copy
                raise
            print(f"Showing what is stored, as nothing can be measured: {error}", file=sys.stderr)
            return True
        return False

    @functools.cached_property
    def probes(self) -> Probes:
        invocation, planner = self.invocation, self._planner
        is_local = invocation.executor is Executor.LOCAL
        if is_local or not invocation.limits_job_rate:
            lift_job_rate_limit(self.workflow)
        probes = planner.probes(invocation.uses_conda)
        self.progress.requests.maps.append(probes.requests)
        with clear_errors():
            for benchmark in () if self._as_stored else planner.benchmarks:
                for site in (s for g in benchmark.groups for s in planner.sites(benchmark, g)):
                    probes.job_for(site, "cpu")
            if self._writes and probes.requests:  # only a probe can see a change in a local conda
                again = planner.configuration.reprobe or invocation.forces("probe") or is_local
                probes.forget(every=again)
            if invocation.is_dry_run and invocation.executor is Executor.SLURM:
                print(cluster_cost(planner.plan(probes.at_best), probes))
        return probes

    @functools.cached_property
    def _plan(self) -> Plan:
        """Raises Unprobed, and is then tried again once the probe has run."""
        planner, probed = self._planner, self.probes.of
        with clear_errors():
            plan = plan_stored(planner) if self._as_stored else planner.plan(probed)
            if self._writes:
                folder.prepare(plan, self.results)
            self._outdated = [] if self._writes else folder.outdated(plan, self.results)
        self.progress.expect(plan)
        return plan

    def request(self, job: str) -> Request:
        if self.invocation.is_remote:
            return load_record(Request, self.results / layout.request_of(job))
        try:
            found = self.probes.requests.get(job) or self._plan.keyed.get(job)
            return found or self._plan.derived[job]
        except Unprobed as unprobed:
            self._checkpoints.probe.get(probe=Path(unprobed.args[0]).stem)  # which raises
            raise
        except KeyError:
            sys.exit(f"{self.results / job} is not part of this campaign.")

    def _hand_over(self, job: str) -> None:
        request = self.request(job)
        with clear_errors():
            if self._writes:
                for member in getattr(request, "members", ()):
                    self.hand_over(member)
                path = self.results / layout.request_of(job)
                save_record(path, replace(request, code=self.code.folder))

    def inputs(self, job: str) -> list[str]:
        if self.invocation.is_remote:
            return []
        own_file = layout.request_of(job)
        try:
            to_write = self._plan.to_write
        except Unprobed:
            # Snakemake would let outputs that exist stand, and never run the checkpoint behind them.
            if self._writes and job in (layout.TABLES, layout.REPORT):
                folder.renew(job, DerivedRequest(title=job, outputs=[]), self.results)
                return [*self.probes.missing, own_file]
        request = self.request(job)
        # A run writes lost receipts itself, so no job for them is shown when nothing runs.
        inputs = [name for name in request.inputs if self._writes or name not in to_write]
        is_derived = job in self._plan.derived
        return inputs + [own_file] * (is_derived and (self.results / own_file).exists())

    def state(self, job: str) -> str:
        """A parameter that changes whenever a derived job has to run, which tells a dry run."""
        key = getattr(self.request(job), "key", "")  # first, as it makes the plan
        return key + f", outdated at {time.ctime()}, process {os.getpid()}" * (
            job in self._outdated
        )
