"""Aggregate the campaign's results into tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from kernelsweep.analysis import breakdown, history, phases, regions
from kernelsweep.analysis.doubts import doubts
from kernelsweep.analysis.machines import describe
from kernelsweep.analysis.results import About, BenchmarkResults, GroupResults
from kernelsweep.analysis.verdicts import Comparison, compare_group
from kernelsweep.logs.attempt import CellValues
from kernelsweep.logs.metric import Metric

BUILD_FACTS = (
    "compile_s", "instructions", "vector128", "vector256", "vector512", "fma",
    "registers", "spill_store_bytes", "spill_load_bytes", "shared_bytes", "flops_per_event",
    "bytes_per_event",
)  # fmt: skip
# Each table also has `benchmark` and the axes.
COLUMNS = {
    "samples": ("round", "metric", "value", "unit", "resolution", "load", "gpu_clock_mhz", "source"),
    "cells": ("status", "reason", "rounds", "check", "doubt", "cpu", "gpu", "host", "started", "commit", "source"),
    "comparisons": (
        "compare", "metric", "baseline", "candidate", "ratio", "low", "high",
        "rounds", "paired", "verdict", "rounds_needed", "control", "same_code", "doubt",
    ),
    "regions": regions.COLUMNS,
    "builds": (*BUILD_FACTS, "code_sha256"),
    "history": history.COLUMNS,
    "phases": breakdown.COLUMNS,
    "amdahl": breakdown.AMDAHL_COLUMNS,
}  # fmt: skip
NUMBERS = ["_group", "_cell"]  # which tie the tables' rows together; they are not saved
_TAKEN = {"benchmark", *NUMBERS, *(column for columns in COLUMNS.values() for column in columns)}


@dataclass
class Tables:
    """All that the report sees."""

    benchmarks: list[tuple[About, list[Metric]]]
    machines: list[dict[str, str]]
    frames: dict[str, pd.DataFrame]
    warnings: list[str]


def _column(axis: str) -> str:
    return f"{axis}_axis" if axis in _TAKEN or axis.startswith("_") else axis


def _columns(axes: dict[str, Any]) -> dict[str, str]:
    return {_column(axis): str(value) for axis, value in axes.items()}


class _Aggregator:
    def __init__(self) -> None:
        self.rows: dict[str, list[dict[str, Any]]] = {name: [] for name in COLUMNS}
        self.samples: dict[str, list[Any]] = {name: [] for name in ("_cell", *COLUMNS["samples"])}
        self.machines: list[dict[str, str]] = []
        self._groups = 0

    def add(self, benchmark: BenchmarkResults) -> tuple[About, list[Metric]]:
        about = benchmark.about
        # By the names of its axes and then their values, since an older release had fewer axes.
        earlier: defaultdict[Any, defaultdict[Any, list[Any]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for attempt in benchmark.earlier:
            for past in attempt.cells:
                if set(past.axes) <= set(about.axes):
                    earlier[tuple(past.axes)][tuple(past.axes.values())].append((past, attempt))
        metrics: dict[str, Metric] = {}
        for group in benchmark.groups:
            for cell, label in self._add_group(about, group):
                metrics |= {m.name: m for m in cell.metrics if m.name not in metrics}
                pasts = [
                    p
                    for names, found in earlier.items()
                    for p in found.get(tuple(cell.axes[n] for n in names), ())
                ]
                if not cell.is_control:
                    self.rows["history"] += [
                        label | row for row in history.history_rows(cell, group, pasts)
                    ]
        shown = replace(
            about,
            axes=list(map(_column, about.axes)),
            compare=about.compare and _column(about.compare),
        )
        return shown, [*metrics.values(), *phases.remainder_metrics(list(metrics.values()))]

    def _add_group(
        self, about: About, group: GroupResults
    ) -> list[tuple[CellValues, dict[str, Any]]]:
        machine = describe(group.machine)
        if machine not in self.machines:
            self.machines.append(machine)
        self._groups += 1
        measured = [cell for cell in group.cells if isinstance(cell, CellValues)]
        comparisons = list(compare_group(measured, about.margin))
        doubt = "; ".join(doubts(measured, comparisons, group.machine.hardware.cpus)) or None
        labels = {}
        for cell in group.cells:
            label = {
                "benchmark": about.name,
                "_group": self._groups,
                "_cell": len(self.rows["cells"]),
            }
            labels[id(cell)] = label = label | _columns(cell.axes)
            if isinstance(cell, CellValues) and not cell.skipped:
                status = self._add_values(group, cell, label) | {"doubt": doubt}
            else:
                status = {"status": "skipped", "reason": cell.skipped, "rounds": 0}
            self.rows["cells"].append(
                label | {"cpu": machine["cpu"], "gpu": machine["gpu"]} | status
            )
        for comparison in comparisons:
            self._add_comparison(
                about, comparison, labels[id(comparison.candidate)] | {"doubt": doubt}
            )
        return [(cell, labels[id(cell)]) for cell in measured]

    def _add_comparison(self, about: About, found: Comparison, label: dict[str, Any]) -> None:
        assert about.compare
        compare, baseline = _column(about.compare), _columns(found.baseline.axes)
        if found.is_headline and not found.candidate.is_control:
            law = breakdown.amdahl(
                breakdown.breakdown(found.baseline), breakdown.breakdown(found.candidate)
            )
            if law:
                self.rows["amdahl"].append(
                    label | law | {"baseline": baseline[compare], "candidate": label[compare]}
                )
        # Cells with one and the same build, which differ at run time only, are not remarkable.
        first, second = (
            cell.builds.get("kernel", {}) for cell in (found.baseline, found.candidate)
        )
        same_code = first.get("key") != second.get("key") and first.get(
            "code_sha256", 0
        ) == second.get("code_sha256")
        self.rows["comparisons"].append(
            {
                column: value
                for column, value in label.items()
                if baseline.get(column, value) == value
            }
            | vars(found)
            | {"compare": compare, "baseline": baseline[compare], "candidate": label[compare]}
            | {"paired": True, "control": found.candidate.is_control, "same_code": same_code}
        )

    def _add_values(
        self, group: GroupResults, cell: CellValues, label: dict[str, Any]
    ) -> dict[str, Any]:
        """Returns the cell's own columns."""
        self.rows["regions"] += [label | row for row in regions.summarise(cell.regions)]
        self.rows["phases"] += [label | row for row in breakdown.breakdown(cell)]
        facts = cell.builds.get("kernel", {})
        if facts:
            self.rows["builds"].append(
                label | {name: facts.get(name) for name in COLUMNS["builds"]}
            )
        values = cell.values | phases.remainders(cell.values, cell.metrics)
        for metric in (*cell.metrics, *phases.remainder_metrics(cell.metrics)):
            same = {
                "_cell": label["_cell"],
                "metric": metric.name,
                "unit": metric.unit,
                "source": group.source,
            }
            for column, value in (
                same | {"resolution": cell.resolutions.get(metric.name) or None}
            ).items():
                self.samples[column] += [value] * cell.rounds
            for column in ("load", "gpu_clock_mhz"):
                self.samples[column] += cell.conditions[column]
            self.samples["round"] += range(cell.rounds)
            self.samples["value"] += values[metric.name]
        return {
            "status": "failed" if cell.failure else "ok",
            "reason": cell.failure,
            "rounds": cell.rounds,
            "check": cell.check,
            "host": group.host,
            "started": group.started,
            "commit": facts.get("commit"),
            "source": group.source,
        }


def aggregate(results: Sequence[BenchmarkResults], warnings: list[str]) -> Tables:
    aggregator = _Aggregator()
    benchmarks = [aggregator.add(benchmark) for benchmark in results]
    axes = list(dict.fromkeys(axis for about, _ in benchmarks for axis in about.axes))
    labels = [*NUMBERS, "benchmark", *axes]
    frames = {
        name: pd.DataFrame(rows, columns=[*labels, *COLUMNS[name]])
        for name, rows in aggregator.rows.items()
    }
    numeric = dict.fromkeys(("value", "resolution", "load", "gpu_clock_mhz"), float)
    samples = pd.DataFrame(aggregator.samples).astype({"_cell": int} | numeric)
    cells = frames["cells"][labels].astype(dict.fromkeys(["benchmark", *axes], "category"))
    frames["samples"] = cells.merge(samples, on="_cell")
    frames["comparisons"] = frames["comparisons"].astype(
        {"rounds_needed": "Int64", "control": bool}
    )
    frames["builds"] = frames["builds"].astype(dict.fromkeys(BUILD_FACTS[1:], "Int64"))
    return Tables(benchmarks, aggregator.machines, frames, warnings)
