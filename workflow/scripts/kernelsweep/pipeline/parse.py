"""The parse job: the plan and the store become each group's results."""

import contextlib
import pickle
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.analysis.results import BenchmarkResults, GroupResults, Skipped
from kernelsweep.backends.probe import Machine
from kernelsweep.files import digest, read_json
from kernelsweep.logs.attempt import CellValues
from kernelsweep.measure import store
from kernelsweep.pipeline.attempts import Attempts, ParsedAttempt
from kernelsweep.pipeline.plan import PlannedBenchmark, PlannedGroup


@dataclass(frozen=True)
class Plan:
    benchmarks: list[PlannedBenchmark]
    code_key: str  # of the whole package
    parser_key: str
    receipts: dict[str, str]  # by request key, of the groups that this run measures


@dataclass(frozen=True)
class Parsed:
    benchmarks: list[BenchmarkResults]
    warnings: list[str]
    state: str


def state_of(plan: Plan, sources: list[Path | None]) -> str:
    """A digest of all that the tables and the report are made from."""
    planned = [
        (repr(b.about), repr(b.reading), [(repr(g.cells), repr(g.machine)) for g in b.groups])
        for b in plan.benchmarks
    ]
    stored = [str(path) for b in plan.benchmarks for path in store.attempts_of(b.about.name)]
    return digest(planned, plan.code_key, list(map(str, sources)), stored)


def _results(attempt: ParsedAttempt, cells: list[CellValues | Skipped]) -> GroupResults:
    header = attempt.header
    machine = Machine.from_json(header["machine"])
    return GroupResults(cells, machine, str(attempt.path), header["host"], header["started"])


def _group_results(group: PlannedGroup, attempt: ParsedAttempt | None) -> GroupResults:
    wanted = [cell for cell in group.cells if not isinstance(cell, Skipped)]
    if attempt:
        measured = iter(attempt.cells_for(wanted))
    else:
        measured = (CellValues(axes, "its job ended without a result") for axes in wanted)
    cells = [cell if isinstance(cell, Skipped) else next(measured) for cell in group.cells]
    return _results(attempt, cells) if attempt else GroupResults(cells, group.machine)


def parse(plan: Plan) -> Parsed:
    attempts = Attempts(plan.parser_key)
    benchmarks, sources = [], []
    for benchmark in plan.benchmarks:
        groups, earlier = [], []
        for group in benchmark.groups:
            attempt = None
            if group.request and group.folder:
                receipt = plan.receipts.get(group.request["key"])
                if not receipt:
                    attempt = attempts.latest(group.folder, benchmark.reading)
                elif Path(receipt).exists():  # it names the attempt even if another machine made it
                    attempt = attempts.parse(Path(read_json(receipt)["attempt"]), benchmark.reading)
            sources.append(attempt.path if attempt else None)
            groups.append(_group_results(group, attempt))
        current = {group.source for group in groups}
        for path in store.attempts_of(benchmark.about.name):
            with contextlib.suppress(store.Damaged, store.NewerFormat):
                if str(path) not in current:
                    past = attempts.parse(path, benchmark.reading)
                    earlier.append(_results(past, list(past.cells)))
        benchmarks.append(BenchmarkResults(benchmark.about, groups, earlier))
    return Parsed(benchmarks, attempts.warnings, state_of(plan, sources))


def main(plan_file: str, parsed_file: str) -> None:
    Path(parsed_file).write_bytes(pickle.dumps(parse(pickle.loads(Path(plan_file).read_bytes()))))
