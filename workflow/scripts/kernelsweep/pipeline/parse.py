"""The parse job: the plan, the store and the imported logs become each group's results."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path

from kernelsweep.analysis.doubts import profile_doubt
from kernelsweep.analysis.results import BenchmarkResults, GroupResults, Skipped
from kernelsweep.backends.probe import Machine
from kernelsweep.campaign.imports import Import
from kernelsweep.files import digest, read_json
from kernelsweep.logs.attempt import CellValues
from kernelsweep.measure import store
from kernelsweep.pipeline.attempts import Attempts, ParsedAttempt
from kernelsweep.pipeline.imports import imported, read_changed
from kernelsweep.pipeline.plan import Job, PlannedBenchmark, PlannedGroup


@dataclass(frozen=True)
class Plan:
    benchmarks: list[PlannedBenchmark]
    imports: list[Import]
    code_key: str  # of the whole package
    parser_key: str
    invocation: str  # the command that runs this campaign
    on_cluster: bool
    # By request key, for the jobs of this run:
    receipts: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # why one left no receipt


@dataclass(frozen=True)
class Parsed:
    benchmarks: list[BenchmarkResults]
    warnings: list[str]
    invocation: str
    on_cluster: bool
    state: str


def state_of(plan: Plan, attempts: Attempts, counted: list[Path | None]) -> str:
    """A digest of all that the tables and the report are made from."""
    planned = [
        (repr(b.about), repr(b.reading), [(repr(g.cells), repr(g.machine)) for g in b.groups])
        for b in plan.benchmarks
    ]
    stored = [str(path) for b in plan.benchmarks for path in attempts.stored(b.about.name)]
    sources = [path and str(path) for path in counted]
    return digest(planned, repr(plan.imports), plan.code_key, plan.invocation, sources, stored)


def _results(attempt: ParsedAttempt, cells: list[CellValues | Skipped]) -> GroupResults:
    header = dict(attempt.header)
    return GroupResults(
        cells, Machine.from_json(header.pop("machine")), header | {"source": str(attempt.path)}
    )


class _Parser:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.attempts = Attempts(plan.parser_key)
        self.counted: list[Path | None] = []
        self.warnings: list[str] = []

    def _outcome(self, job: Job) -> tuple[ParsedAttempt | None, list[CellValues]]:
        key, wanted = job.request["key"], [task["axes"] for task in job.request["cells"]]
        attempt = None
        if not (receipt := self._plan.receipts.get(key)):
            attempt = self.attempts.latest(job.request, job.reading)
        elif Path(receipt).exists():
            attempt = self.attempts.parse(Path(read_json(receipt)["attempt"]), job.reading)
        self.counted.append(attempt.path if attempt else None)
        reason = self._plan.failures.get(key, "it has not been measured yet")
        return attempt, attempt.cells_for(wanted) if attempt else [
            CellValues(axes, reason) for axes in wanted
        ]

    def _group(self, group: PlannedGroup) -> GroupResults:
        (attempt, timed), *profiles = [self._outcome(job) for job in group.jobs] or [(None, [])]
        for profiled in (cell for _, cells in profiles for cell in cells):
            (cell,) = (cell for cell in timed if cell.axes == profiled.axes)
            cell.regions, cell.timeline = (
                cell.regions or profiled.regions,
                cell.timeline or profiled.timeline,
            )
            cell.profile = cell.profile or profiled.profile
            cell.doubt = cell.doubt or profile_doubt(cell, profiled)
            cell.failure = cell.failure or (
                profiled.failure and f"its times stand, but profiling failed: {profiled.failure}"
            )
        measured = iter(timed)
        cells = [cell if isinstance(cell, Skipped) else next(measured) for cell in group.cells]
        return _results(attempt, cells) if attempt else GroupResults(cells, group.machine)

    def benchmark(self, benchmark: PlannedBenchmark) -> BenchmarkResults:
        groups, earlier = list(map(self._group, benchmark.groups)), []
        current = {group.attempt.get("source") for group in groups}
        for path in self.attempts.stored(benchmark.about.name):
            if str(path) in current:
                continue
            try:
                past = self.attempts.parse(path, benchmark.reading)
            except store.Damaged as damage:
                self.warnings.append(
                    f"{damage}, so it is ignored. Restore it from a backup, if any."
                )
            except store.NewerFormat as error:
                self.warnings.append(str(error))
            else:
                earlier.append(_results(past, list(past.cells)))
        return BenchmarkResults(benchmark.about, groups, earlier)


def parse(plan: Plan) -> Parsed:
    parser = _Parser(plan)
    benchmarks, warnings = list(map(parser.benchmark, plan.benchmarks)), parser.warnings
    for source in plan.imports:
        benchmarks += imported(source, read_changed(source, plan.parser_key), warnings)
    return Parsed(
        benchmarks,
        warnings,
        plan.invocation,
        plan.on_cluster,
        state_of(plan, parser.attempts, parser.counted),
    )


def main(plan_file: str, parsed_file: str) -> None:
    Path(parsed_file).write_bytes(pickle.dumps(parse(pickle.loads(Path(plan_file).read_bytes()))))
