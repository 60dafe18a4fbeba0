"""Aggregate the campaign's results into tables."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from kernelsweep.analysis import phases, regions
from kernelsweep.analysis.results import BenchmarkResults, GroupResults
from kernelsweep.analysis.verdicts import compare_group
from kernelsweep.backends.probe import Machine
from kernelsweep.files import atomic
from kernelsweep.layout import TABLE_NAMES, TABLES
from kernelsweep.logs.attempt import CellValues
from kernelsweep.wording import format_bytes

BUILD_FACTS = (
    "compile_s", "instructions", "vector128", "vector256", "vector512", "fma",
    "registers", "spill_store_bytes", "spill_load_bytes", "shared_bytes", "flops_per_event",
)  # fmt: skip
# Each table also has `benchmark` and the axes.
COLUMNS = {
    "samples": ("round", "metric", "value", "unit", "source"),
    "cells": ("status", "reason", "rounds", "check", "cpu", "gpu", "host", "started", "source"),
    "comparisons": (
        "compare", "metric", "baseline", "candidate", "ratio", "low", "high",
        "rounds", "paired", "verdict", "rounds_needed",
    ),
    "regions": regions.COLUMNS,
    "builds": BUILD_FACTS,
}  # fmt: skip
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass
class Tables:
    """All that the report sees. In memory, rows also have the numbers of their `group` and `cell`."""

    benchmarks: list[dict[str, Any]] = field(default_factory=list)
    machines: list[dict[str, str]] = field(default_factory=list)
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _described(machine: Machine) -> dict[str, str]:
    hardware, gpu = machine.hardware, machine.hardware.gpu
    versions = machine.versions | machine.cuda_versions
    return {
        "cpu": f"{hardware.cpu} ({hardware.cpu_family}, {hardware.cpus} CPUs)",
        "memory": format_bytes(round(hardware.memory_bytes / 2**30) * 2**30),
        "gpu": f"{gpu.name} ({gpu.architecture}, driver {gpu.driver})" if gpu else "",
        "versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }


class _Aggregator:
    def __init__(self) -> None:
        self.rows: dict[str, list[dict[str, Any]]] = {name: [] for name in COLUMNS}
        self.samples: dict[str, list[Any]] = {n: [] for n in ("cell", *COLUMNS["samples"])}
        self.machines: list[dict[str, str]] = []

    def add_group(self, benchmark: BenchmarkResults, group: GroupResults, number: int) -> None:
        machine = _described(group.machine)
        if machine not in self.machines:
            self.machines.append(machine)
        shared = {"benchmark": benchmark.name, "group": number}
        where = {"cpu": machine["cpu"], "gpu": machine["gpu"]}
        numbers = {}
        for cell in group.cells:
            numbers[id(cell)] = len(self.rows["cells"])
            label = shared | {"cell": numbers[id(cell)]} | {a: str(v) for a, v in cell.axes.items()}
            if isinstance(cell, CellValues):
                self._add_measured(benchmark, group, cell, label, where)
            else:
                skipped = {"status": "skipped", "reason": cell.reason, "rounds": 0}
                self.rows["cells"].append(label | where | skipped)
        measured = [cell for cell in group.cells if isinstance(cell, CellValues)]
        for found in compare_group(measured, benchmark.metrics, benchmark.margin):
            baseline, candidate = found.baseline.axes, found.candidate.axes
            assert benchmark.compare
            self.rows["comparisons"].append(
                shared
                | {axis: str(value) for axis, value in candidate.items() if baseline[axis] == value}
                | vars(found)
                | {
                    "cell": numbers[id(found.candidate)],
                    "compare": benchmark.compare,
                    "paired": True,
                }
                | {"baseline": str(baseline[benchmark.compare])}
                | {"candidate": str(candidate[benchmark.compare])}
            )

    def _add_measured(
        self,
        benchmark: BenchmarkResults,
        group: GroupResults,
        cell: CellValues,
        label: dict[str, Any],
        where: dict[str, str],
    ) -> None:
        status = {"status": "failed" if cell.failure else "ok", "reason": cell.failure}
        attempt = {"host": group.host, "started": group.started, "source": group.source}
        self.rows["cells"].append(
            label | where | status | attempt | {"rounds": cell.rounds, "check": cell.check}
        )
        self.rows["regions"] += [label | row for row in regions.summarise(cell.regions)]
        if facts := cell.builds.get("kernel"):
            self.rows["builds"].append(label | {name: facts.get(name) for name in BUILD_FACTS})
        metrics = (*benchmark.metrics, *phases.remainder_metrics(benchmark.metrics))
        units = {metric.name: metric.unit for metric in metrics}
        for name, values in (
            cell.values | phases.remainders(cell.values, benchmark.metrics)
        ).items():
            same = {
                "cell": label["cell"],
                "metric": name,
                "unit": units[name],
                "source": group.source,
            }
            for column, value in same.items():
                self.samples[column] += [value] * len(values)
            self.samples["round"] += range(len(values))
            self.samples["value"] += values


def aggregate(benchmarks: Sequence[BenchmarkResults], warnings: list[str]) -> Tables:
    aggregator = _Aggregator()
    groups = [(benchmark, group) for benchmark in benchmarks for group in benchmark.groups]
    for number, (benchmark, group) in enumerate(groups):
        aggregator.add_group(benchmark, group, number)

    axes = list(dict.fromkeys(axis for benchmark in benchmarks for axis in benchmark.axes))
    labels = ["group", "cell", "benchmark", *axes]
    frames = {
        name: pd.DataFrame(rows, columns=[*labels, *COLUMNS[name]])
        for name, rows in aggregator.rows.items()
    }
    samples = pd.DataFrame(aggregator.samples).astype({"cell": int, "value": float})
    cells = frames["cells"][labels].astype(dict.fromkeys(labels[2:], "category"))
    frames["samples"] = cells.merge(samples, on="cell")
    frames["comparisons"] = frames["comparisons"].astype({"rounds_needed": "Int64"})
    frames["builds"] = frames["builds"].astype(dict.fromkeys(BUILD_FACTS[1:], "Int64"))
    described = [
        {
            **{name: getattr(b, name) for name in ("name", "suite", "axes", "compare", "margin")},
            "metrics": [asdict(m) for m in (*b.metrics, *phases.remainder_metrics(b.metrics))],
        }
        for b in benchmarks
    ]
    return Tables(described, aggregator.machines, frames, warnings)


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running users' text as a formula."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        try:
            float(value)
        except ValueError:
            return f"'{value}"
    return value


def write_csv(tables: Tables) -> None:
    for name in TABLE_NAMES:
        frame = tables.frames[name].drop(columns=["group", "cell"])
        for column in frame.select_dtypes(exclude=["number", "bool"]):
            frame[column] = frame[column].astype("category").map(_as_text)
        with atomic(TABLES / f"{name}.csv") as file:
            frame.rename(columns=_as_text).to_csv(file, index=False)
