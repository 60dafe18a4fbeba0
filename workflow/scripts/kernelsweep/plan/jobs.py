"""The plan: a request for every job of the campaign."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.config import Configuration, errors_under
from kernelsweep.cluster.sites import Executor, Site, sites_of
from kernelsweep.files import digest
from kernelsweep.layout import OUTCOME, PARSED, REPORT, SUMMARY, TABLE_NAMES, TABLES, slug
from kernelsweep.model.metric import Reading
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import (
    Import,
    ImportRequest,
    MeasureRequest,
    ParseRequest,
    ProfileSource,
    Receipt,
    ReportRequest,
    Request,
    Source,
    WantedGroup,
)
from kernelsweep.model.results import BenchmarkInfo
from kernelsweep.plan.attempts import Attempts
from kernelsweep.plan.builds import BuildJobs
from kernelsweep.plan.code import Code
from kernelsweep.plan.groups import GroupPlanner, PlannedGroup
from kernelsweep.plan.probes import Environment, Probed
from kernelsweep.plan.receipts import Forced, Receipts


@dataclass(frozen=True)
class Plan:
    requests: dict[str, Request]  # by job
    pending: list[str] = field(default_factory=list)  # builds and receipts that do not exist yet
    lost: dict[str, Receipt] = field(default_factory=dict)  # receipts to write from the store
    wishes: dict[str, Receipt] = field(default_factory=dict)  # to measure again


def _project_commit() -> str | None:
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(describe, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def parse_request(
    about: BenchmarkInfo,
    reading: Reading,
    groups: list[WantedGroup],
    earlier: list[str],
    code: Code,
) -> ParseRequest:
    sources = [source for g in groups for source in (g.timed, *(p.source for p in g.profiles))]
    return ParseRequest(
        title=f"Parsing {about.name}",
        inputs=[source.receipt for source in sources if source.receipt],
        outputs=[f"{PARSED}/{slug(about.name)}.json"],
        about=about,
        reading=reading,
        groups=groups,
        earlier=earlier,
        parser_key=code.parser_key,
    )


def derived_requests(
    parsing: list[ParseRequest], imports: list[Import], code: Code, command: str, as_stored: bool
) -> dict[str, Request]:
    """For parsing, the tables and the report. Each has a key that covers those before it."""
    importing = [
        ImportRequest(
            title=f"Parsing {source.name}",
            outputs=[f"{PARSED}/{slug(source.name)}.json"],
            source=source,
            parser_key=code.parser_key,
        )
        for source in imports
    ]
    parsed = {
        r.outputs[0]: replace(r, key=digest(r, code.whole_key)) for r in (*parsing, *importing)
    }
    tables = ReportRequest(
        title="Writing the tables",
        inputs=list(parsed),
        outputs=[f"{TABLES}/{name}.csv" for name in TABLE_NAMES],
        key=digest([request.key for request in parsed.values()], command, as_stored),
        parsed=list(parsed),
        command=command,
        as_stored=as_stored,
    )
    report = replace(
        tables,
        title="Rendering the report",
        inputs=[*parsed, *tables.outputs],
        outputs=[REPORT, SUMMARY, OUTCOME],
    )
    return {**parsed, TABLES: tables, REPORT: report}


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

    def _groups(
        self, benchmark: Benchmark, planner: GroupPlanner
    ) -> tuple[BenchmarkInfo, list[PlannedGroup]]:
        about = benchmark.describe(
            bool(self.configuration.platforms) and self.executor is not Executor.LOCAL
        )
        with errors_under(f"benchmarks.{benchmark.name}"):
            return about, [
                planner.plan(benchmark, about, group, site)
                for group in benchmark.groups
                for site in self.sites(benchmark, group)
            ]

    def plan(self, probed: Callable[[Site, Environment], Probed]) -> Plan:
        results, planner = self.configuration.workspace.results, GroupPlanner(self.code, probed)
        planned = [self._groups(benchmark, planner) for benchmark in self.benchmarks]
        attempts = Attempts(results, self.code.parser_key, self.may_write)
        receipts = Receipts(results, attempts, self.forced)
        measuring: dict[str, tuple[MeasureRequest, Site]] = {}

        def source(request: MeasureRequest, site: Site, remeasure: bool) -> Source:
            receipt: str | None
            receipt, answer = receipts.settle(request, remeasure)
            if not (answer or self.may_measure):
                receipt, answer = receipts.last(request), attempts.latest(request)
            if receipt:
                measuring[receipt] = replace(request, answer=answer), site
            return Source(receipt=receipt)

        def wanted(group: PlannedGroup, remeasure: bool) -> WantedGroup:
            timed, *others = [source(r, group.site, remeasure) for r in group.requests] or [
                Source()
            ]
            profiles = [
                ProfileSource(own, request.reading, [cell.axes for cell in request.cells])
                for own, request in zip(others, group.requests[1:], strict=True)
            ]
            return WantedGroup(group.cells, group.skipped, group.machine, timed, profiles)

        parsing = []
        for benchmark, (about, groups) in zip(self.benchmarks, planned, strict=True):
            own = [wanted(group, benchmark.remeasure) for group in groups]
            answers = {measuring[g.timed.receipt][0].answer for g in own if g.timed.receipt}
            earlier = [attempt for attempt in attempts.stored(about.name) if attempt not in answers]
            parsing.append(parse_request(about, benchmark.reading, own, earlier, self.code))

        builds = BuildJobs(results, measuring.values(), self.forced.builds)
        pending = [receipt for receipt, (request, _) in measuring.items() if not request.answer]
        requests, commit = builds.requests, _project_commit() if pending else None
        for receipt, (request, _) in measuring.items():
            keys = [key for key in request.builds if key in builds.job_of]
            inputs = dict.fromkeys(filter(None, (request.probe, *map(builds.job_of.get, keys))))
            folders = {key: builds.folder_of[key] for key in keys}
            requests[receipt] = replace(
                request, inputs=list(inputs), folders=folders, project_commit=commit
            )
        requests |= derived_requests(
            parsing, self.configuration.imports, self.code, self.command, False
        )
        return Plan(requests, builds.pending + pending, receipts.lost, receipts.wishes)
