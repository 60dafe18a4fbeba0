"""The plan: a request for every job of the campaign."""

import functools
import subprocess
from dataclasses import dataclass, field, replace

from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.config import Configuration, errors_under
from kernelsweep.cluster.sites import Executor, Site, sites_of
from kernelsweep.inputs.variables import fingerprint
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import DerivedRequest, Receipt, Request
from kernelsweep.parsing.attempts import Attempts
from kernelsweep.plan.batches import batches
from kernelsweep.plan.builds import BuildJobs
from kernelsweep.plan.code import Code
from kernelsweep.plan.derived import derived_requests, parse_request
from kernelsweep.plan.groups import GroupPlanner, readings_of
from kernelsweep.plan.numbering import Numbering
from kernelsweep.plan.probes import Prober, Probes
from kernelsweep.plan.receipts import Forced, Receipts
from kernelsweep.plan.reuse import Reuse


@dataclass(frozen=True)
class Plan:
    derived: dict[str, DerivedRequest]  # by job
    keyed: dict[str, Request] = field(default_factory=dict)  # the builds and measurements, by job
    pending: list[str] = field(default_factory=list)  # those of them that have no output yet
    to_write: dict[str, Receipt] = field(default_factory=dict)  # what the store gives with no job


def _project_commit() -> str | None:
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(describe, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


@dataclass(frozen=True)
class Planner:
    configuration: Configuration
    benchmarks: list[Benchmark]
    code: Code
    executor: Executor = Executor.LOCAL
    forced: Forced = field(default_factory=Forced)
    command: str = ""  # that runs this campaign
    may_write: bool = True  # to the cache
    may_measure: bool = True  # if not, each group keeps the receipt that it has

    def sites(self, benchmark: Benchmark, group: list[Cell]) -> list[Site]:
        return sites_of(benchmark, group, self.configuration.platforms, self.executor)

    @functools.cached_property
    def reuse(self) -> Reuse:
        results = self.configuration.workspace.results
        return Reuse(results, Attempts(results, self.code.parser_key, self.may_write))

    def probes(self, uses_conda: bool) -> Probes:
        stored = functools.partial(self.reuse.for_a_probe, readings_of(self.benchmarks))
        return Probes(self.reuse.results, stored, uses_conda)

    def plan(self, probed: Prober) -> Plan:
        results = self.configuration.workspace.results
        has_platforms = bool(self.configuration.platforms) and self.executor is not Executor.LOCAL
        attempts, variables = self.reuse.attempts, fingerprint()
        receipts, parsing = Receipts(self.reuse, self.forced, self.may_measure), []
        candidates = sum(benchmark.candidates(has_platforms) for benchmark in self.benchmarks)
        for benchmark in self.benchmarks:
            about = benchmark.describe(has_platforms)
            planner = GroupPlanner(benchmark, self.code, probed, receipts, candidates, variables)
            with errors_under(f"benchmarks.{about.name}"):
                placed = [(g, site) for g in benchmark.groups for site in self.sites(benchmark, g)]
                groups = [planner.plan(group, about, site) for group, site in placed]
            shown = {receipts.requests[r][0].answer for g in groups if (r := g.timed.receipt)}
            earlier = [attempt for attempt in attempts.stored(about.name) if attempt not in shown]
            parsing.append(parse_request(benchmark, about, groups, earlier, results))

        builds = BuildJobs(self.reuse, receipts.requests.values(), self.forced.builds)
        pending = [job for job, (request, _) in receipts.requests.items() if not request.answer]
        keyed, commit = builds.requests, _project_commit() if pending else None
        measuring = {}
        for job, (request, site) in receipts.requests.items():
            folders = {
                key: builds.folder_of[key] for key in request.builds if key in builds.folder_of
            }
            inputs = dict.fromkeys(filter(None, (request.probe, *map(builds.job_of.get, folders))))
            request = replace(request, inputs=[*inputs], folders=folders, project_commit=commit)
            measuring[job] = request, site
        derived = derived_requests(parsing, self.configuration, self.code, self.command, False)
        missing = {job: measuring[job] for job in pending if not (results / job).exists()}
        shared = dict(batches(missing, Numbering(results)))
        job_of = {member: job for job, batch in shared.items() for member in batch.members}

        def jobs(outputs: list[str]) -> list[str]:
            return list(dict.fromkeys(job_of.get(output, output) for output in outputs))

        derived = {job: replace(one, inputs=jobs(one.inputs)) for job, one in derived.items()}
        keyed |= {job: request for job, (request, _) in measuring.items()} | shared
        return Plan(derived, keyed, builds.pending + jobs(pending), receipts.to_write)
