"""Aggregate the campaign's results into tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from kernelsweep.analysis import (
    breakdown,
    changes,
    history,
    phases,
    race,
    ranking,
    regions,
    scaling,
    searches,
    why,
)
from kernelsweep.analysis.doubts import doubts
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.samples import COLUMNS as SAMPLE_COLUMNS
from kernelsweep.analysis.samples import Samples
from kernelsweep.analysis.unpaired import unpaired
from kernelsweep.analysis.verdicts import Comparison, compare_group
from kernelsweep.model.build import BuildFacts
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import (
    PREVIOUS,
    BenchmarkInfo,
    BenchmarkResult,
    CellResult,
    GroupResult,
    MachineSummary,
    Parsed,
)
from kernelsweep.wording import spans

BUILD_FACTS = (
    "compile_s", "instructions", "vector128", "vector256", "vector512", "fma", "registers",
    "spill_store_bytes", "spill_load_bytes", "shared_bytes", "flops_per_event", "bytes_per_event",
)  # fmt: skip
# Each table also has `benchmark` and the axes.
COLUMNS = {
    "samples": SAMPLE_COLUMNS,
    "cells": (
        "status", "cause", "reason", "rounds", "check", "doubt", "cpu", "gpu", "versions", "host", "slurm_job",
        "exclusive", "started", "measured", "reused", "unobserved", "commit", "compiler", "script", "source",
    ),
    "comparisons": (
        "compare", "metric", "baseline", "candidate", "ratio", "low", "high", "rounds", "paired",
        "verdict", "rounds_needed", "obstacle", "unit", "better", "watched", "control", "same_code", "doubt",
    ),
    "phases": breakdown.COLUMNS,
    "amdahl": breakdown.AMDAHL_COLUMNS,
    "regions": regions.COLUMNS,
    "scaling": scaling.COLUMNS,
    "timeline": ("instance", "address", "thread", "forked_s", "start_s", "end_s", "joined_s"),
    "profiles": ("kernel_name", "launches", "metric", "value", "unit"),
    "builds": (*BUILD_FACTS, "shape", "shapes_tried", "code_sha256"),
    "history": history.COLUMNS,
    "ranking": ranking.COLUMNS,
    "best": race.COLUMNS,
    "changes": changes.COLUMNS,
    "levels": changes.LEVEL_COLUMNS,
    "differences": why.COLUMNS,
    "placement": ("rank", "host", "rank_cpus"),
    "pivot": ("metric", "unit"),  # and then one for each value of an axis
}  # fmt: skip
NOT_REACHED = "the search did not come to it"
CONFIGURATION = "configuration"  # the column that names a cell where several axes are compared
NUMBERS = ["_group", "_cell"]  # which tie the tables' rows together; they are not saved
OWN_COLUMNS = {
    "benchmark",
    CONFIGURATION,
    *(column for columns in COLUMNS.values() for column in columns),
}


@dataclass(frozen=True)
class Tables:
    """All that the report sees."""

    benchmarks: list[tuple[BenchmarkInfo, list[Metric]]]
    machines: list[MachineSummary]
    frames: dict[str, pd.DataFrame]
    warnings: list[str]
    command: str  # that runs this campaign
    as_stored: bool  # the attempts were not checked against today's sources and machine
    planned: str = ""  # ISO 8601: when this run began
    title: str = ""


def _column(axis: str) -> str:
    """The column for an axis, renamed if a table has a column of that name already."""
    clashes = axis in OWN_COLUMNS or axis.startswith("_") or axis.endswith("_axis")
    return f"{axis}_axis" if clashes else axis


def _compare_column(about: BenchmarkInfo) -> str | None:
    return CONFIGURATION if about.compared else about.compare and _column(about.compare)


def axis_of(column: str) -> str:
    """The axis that a column stands for: the inverse of _column."""
    return column.removesuffix("_axis")


def _timeline_rows(cell: CellResult) -> list[Row]:
    return [
        dict(
            zip(
                COLUMNS["timeline"],
                (number, address, thread, *(int(t) / 1e9 for t in (forked, start, end, joined))),
                strict=True,
            )
        )
        for number, (address, forked, joined, *stamps) in enumerate(cell.timeline)
        for thread, (start, end) in enumerate(zip(stamps[::2], stamps[1::2], strict=True))
    ]


class _Aggregator:
    def __init__(self, candidates: int, planned: str) -> None:
        self._candidates, self._planned = candidates, planned
        self.rows: dict[str, list[Row]] = {name: [] for name in COLUMNS}
        self.samples = Samples()
        self.machines: list[MachineSummary] = []
        self._labels: dict[int, Row] = {}  # by the cell's identity
        self._phases: dict[int, list[Row]] = {}  # likewise
        self._groups = 0
        self._compared: list[Comparison] = []  # in the benchmark at hand

    def _extend(self, table: str, cell: CellResult, rows: Iterable[Row]) -> None:
        label, columns = self._labels[id(cell)], COLUMNS[table]
        self.rows[table] += [label | {c: row[c] for c in columns if c in row} for row in rows]

    def add(self, benchmark: BenchmarkResult) -> tuple[BenchmarkInfo, list[Metric]]:
        about, past = benchmark.about, history.Past(benchmark)
        measured, self._compared = [], []
        for group in benchmark.groups:
            for cell in self._add_group(about, group):
                measured.append(cell)
                self._extend("history", cell, past.rows(cell, group))
        if not about.paired:
            self._add_overviews(about, measured)
        for cell, row in scaling.scaling_rows(measured, about.scaling):
            self._extend("scaling", cell, [row])
        across_platforms = defaultdict(list)
        for cell in measured if "platform" in about.axes and about.compare != "platform" else ():
            across_platforms[
                tuple(value for axis, value in cell.axes.items() if axis != "platform")
            ].append(cell)
        for cells in across_platforms.values():
            for comparison in unpaired([cell for cell in cells if not cell.is_control]):
                self._add_comparison("platform", comparison, None)
        self._phases.clear()
        metrics: dict[str, Metric] = {}
        for cell in measured:
            for metric in cell.metrics:  # beside several names, a whole run's metric is only shown
                if not metrics.setdefault(metric.name, metric).better:
                    metrics[metric.name] = metric
        shown = replace(
            about,
            axes=[*map(_column, about.axes), *[CONFIGURATION] * bool(about.compared)],
            compare=_compare_column(about),
            compared=list(map(_column, about.compared)),
            idle=list(map(_column, about.idle)),
        )
        return shown, [*metrics.values(), *phases.remainder_metrics(list(metrics.values()))]

    def _add_overviews(self, about: BenchmarkInfo, cells: list[CellResult]) -> None:
        for found, row in ranking.ranked(self._compared):
            assert about.compare
            self.rows["ranking"].append(self._pair(_column(about.compare), found) | row)
        if axis := ranking.pivot_axis(about, cells):
            for cell, row in ranking.pivot(cells, axis):
                self.rows["pivot"].append(self._labels[id(cell)] | {_column(axis): None} | row)

    def _pair(self, compare: str, found: Comparison) -> Row:
        """The labels that its two cells share, and their names."""
        baseline, label = self._labels[id(found.baseline)], self._labels[id(found.candidate)]
        shared = {c: value for c, value in label.items() if baseline[c] == value or c in NUMBERS}
        return shared | {"baseline": baseline[compare], "candidate": label[compare]}

    def _add_group(self, about: BenchmarkInfo, group: GroupResult) -> list[CellResult]:
        machine = group.machine or MachineSummary()
        if group.machine and machine not in self.machines:
            self.machines.append(machine)
        self._groups += 1
        cells = [
            replace(cell, skipped=NOT_REACHED) if about.find and cell.is_waiting else cell
            for cell in group.cells
        ]
        measured, candidates = [c for c in cells if not c.skipped], self._candidates * group.names
        rows: list[tuple[str, CellResult, Row]] = []
        if about.find:
            comparisons, rows = searches.ANSWERS[about.find](cells, about, candidates)
        elif about.paired:
            comparisons = compare_group(
                measured, about.margin, candidates, about.against == PREVIOUS
            )
        else:
            comparisons = list(unpaired(measured, about.compare or "", about.against))
            self._compared += comparisons
        doubt = "; ".join(doubts(measured, comparisons, machine.cpus, about.compare)) or None
        for cell in cells:
            label = {
                "benchmark": about.name,
                "_group": self._groups,
                "_cell": len(self.rows["cells"]),
            }
            self._labels[id(cell)] = label = label | {
                _column(axis): str(value) for axis, value in cell.axes.items()
            }
            if about.compared:
                label[CONFIGURATION] = ", ".join(f"{a}={cell.axes[a]}" for a in about.compared)
            if not cell.skipped:
                status = self._add_values(group, cell) | {"doubt": doubt}
            else:
                status = {"status": "skipped", "reason": cell.skipped, "rounds": 0}
            self.rows["cells"].append(
                label
                | {name: getattr(machine, name) for name in ("cpu", "gpu", "versions")}
                | status
            )
        for comparison in comparisons:
            self._add_comparison(str(_compare_column(about)), comparison, doubt)
        for table, cell, row in rows:
            self._extend(table, cell, [row])
        return measured

    def _add_comparison(self, compare: str, found: Comparison, doubt: str | None) -> None:
        pair = self._pair(compare, found)
        if found.is_headline and not found.candidate.is_control:
            law = breakdown.amdahl(
                *(self._phases[id(c)] for c in (found.baseline, found.candidate))
            )
            self._extend("amdahl", found.candidate, [law | pair] if law else [])
            if found.verdict in ("faster", "slower"):
                differences = why.differences(found.baseline, found.candidate)
                self._extend("differences", found.candidate, (row | pair for row in differences))
        # Cells with one and the same build, which differ at run time only, are not remarkable.
        first, second = (cell.build or BuildFacts() for cell in (found.baseline, found.candidate))
        same_code = (
            first.key != second.key
            and not found.candidate.is_control
            and bool(first.code_sha256)
            and first.code_sha256 == second.code_sha256
        )
        facts = {
            "compare": compare,
            "control": found.candidate.is_control,
            "same_code": same_code,
            "doubt": doubt,
        }
        facts |= {name: getattr(found.judged, name) for name in ("unit", "better", "watched")}
        facts["metric"] = found.metric
        self.rows["comparisons"].append(vars(found) | pair | facts)

    def _add_values(self, group: GroupResult, cell: CellResult) -> Row:
        """Returns the cell's own columns."""
        attempt, source = group.attempt, group.attempt.source if group.attempt else None
        self._extend("builds", cell, [vars(cell.build)] if cell.build else [])
        self._phases[id(cell)] = breakdown.breakdown(cell)
        self._extend("phases", cell, self._phases[id(cell)])
        self._extend("regions", cell, map(vars, regions.summarise(cell.regions)))
        self._extend("timeline", cell, _timeline_rows(cell))
        places = ({"rank": p.rank, "host": p.node, "rank_cpus": spans(p.cpus)} for p in cell.places)
        self._extend("placement", cell, places)
        self._extend("profiles", cell, map(vars, cell.profile))
        self.samples.add(self._labels[id(cell)]["_cell"], cell, attempt)
        return {
            **{
                name: getattr(attempt, name, None)
                for name in ("host", "slurm_job", "exclusive", "started", "measured", "unobserved")
            },
            **cell.hardware,
            "source": source or next(iter(cell.sources), None),
            "status": "failed" if cell.failure else "ok",
            "cause": cell.failure and cell.failure.cause.value,
            "reason": cell.failure and cell.failure.reason,
            "rounds": cell.rounds,
            "check": cell.check,
            "commit": (cell.build and cell.build.commit) or (attempt and attempt.project_commit),
            "script": cell.script,
            "reused": attempt and attempt.measured < self._planned,
            "compiler": cell.build and cell.build.compiler,
        }


def aggregate(
    parsed: Sequence[Parsed],
    command: str = "",
    as_stored: bool = False,
    planned: str = "",
    title: str = "",
) -> Tables:
    results = [benchmark for part in parsed for benchmark in part.benchmarks]
    aggregator = _Aggregator(
        max(1, sum(benchmark.about.candidates for benchmark in results)), planned
    )
    benchmarks = list(map(aggregator.add, results))
    warnings = [warning for part in parsed for warning in part.warnings]
    axes = list(dict.fromkeys(axis for about, _ in benchmarks for axis in about.axes))
    labels = [*NUMBERS, "benchmark", *axes]
    titles = dict.fromkeys(
        [*labels, *COLUMNS["pivot"], *(t for r in aggregator.rows["pivot"] for t in r)]
    )
    frames = {
        name: pd.DataFrame(
            rows, columns=[*titles] if name == "pivot" else [*labels, *COLUMNS[name]]
        )
        for name, rows in aggregator.rows.items()
    }
    cells = frames["cells"][labels].astype(
        dict.fromkeys(["benchmark", *axes], "category") | {"_cell": int}
    )
    frames["samples"] = cells.merge(aggregator.samples.frame(), on="_cell")
    frames["comparisons"] = frames["comparisons"].astype(
        {"rounds_needed": "Int64", "control": bool, "paired": bool, "watched": bool}
    )
    frames["regions"] = frames["regions"].astype({"slowest_rank": "Int64"})
    frames["builds"] = frames["builds"].astype(dict.fromkeys(BUILD_FACTS[1:], "Int64"))
    frames["phases"] = frames["phases"].astype(
        {"rank": "Int64", "phase_events": "Int64", "kernel": bool}
    )
    return Tables(
        benchmarks, aggregator.machines, frames, warnings, command, as_stored, planned, title
    )
