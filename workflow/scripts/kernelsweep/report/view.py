"""One benchmark's rows of the tables, arranged for showing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kernelsweep.analysis.tables import Tables
from kernelsweep.logs.metric import Metric


@dataclass(frozen=True)
class View:
    name: str
    suite: str
    compare: str | None
    margin: float
    metrics: list[Metric]
    varying: list[str]  # the axes that tell its cells apart
    fixed: dict[str, str]
    cells: pd.DataFrame  # indexed by cell, as are the next three
    medians: pd.DataFrame  # a column per metric
    spread: pd.DataFrame  # of the headline: `min` and `max`
    headline_comparisons: pd.DataFrame
    comparisons: pd.DataFrame
    regions: pd.DataFrame
    builds: pd.DataFrame

    @property
    def headline(self) -> Metric:
        return self.metrics[0]

    @property
    def measured(self) -> pd.DataFrame:
        return self.cells[self.cells["status"] == "ok"]

    @property
    def group_axes(self) -> list[str]:
        return [axis for axis in self.varying if axis != self.compare]

    def label(self, row: Any, axes: list[str] | None = None) -> str:
        shown = self.varying if axes is None else axes
        return ", ".join(f"{axis}={row[axis]}" for axis in shown if pd.notna(row[axis]))


def _varying(cells: pd.DataFrame, axes: list[str], compare: str | None) -> list[str]:
    """Leaves out an axis that follows from those before it, as a default can."""
    varying: list[str] = []
    combinations = 1
    for axis in axes:
        with_axis = len(cells[[*varying, axis]].drop_duplicates())
        if with_axis > combinations or axis == compare:
            varying.append(axis)
            combinations = with_axis
    return varying


def views(tables: Tables) -> Iterator[View]:
    frames = tables.frames
    by_name = {
        table: dict(iter(frames[table].groupby("benchmark", sort=False, observed=True)))
        for table in frames
    }
    for benchmark in tables.benchmarks:
        own = {t: by_name[t].get(benchmark["name"], frames[t].iloc[:0]) for t in frames}
        metrics = [Metric(**metric) for metric in benchmark["metrics"]]
        cells, samples, comparisons = (
            own["cells"].set_index("cell"),
            own["samples"],
            own["comparisons"],
        )
        medians = samples.groupby(["cell", "metric"])["value"].median().unstack()
        headline = samples[samples["metric"] == metrics[0].name].groupby("cell")["value"]
        axes = benchmark["axes"]
        yield View(
            **{field: benchmark[field] for field in ("name", "suite", "compare", "margin")},
            metrics=metrics,
            varying=_varying(cells, axes, benchmark["compare"]),
            fixed={axis: cells[axis].iloc[0] for axis in axes if cells[axis].nunique() == 1},
            cells=cells,
            medians=medians.reindex(columns=[metric.name for metric in metrics]),
            spread=headline.agg(["min", "max"]),
            headline_comparisons=comparisons[comparisons["metric"] == metrics[0].name].set_index(
                "cell"
            ),
            comparisons=comparisons,
            regions=own["regions"],
            builds=own["builds"],
        )
