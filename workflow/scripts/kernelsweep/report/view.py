"""One benchmark's rows of the tables, arranged for showing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kernelsweep.analysis.results import About
from kernelsweep.analysis.tables import Tables
from kernelsweep.logs.metric import Metric


@dataclass(frozen=True)
class View:
    about: About
    metrics: list[Metric]  # empty if no cell has a result
    varying: list[str]  # the axes that tell its cells apart
    fixed: dict[str, str]
    cells: pd.DataFrame  # indexed by cell, as are the next three
    medians: pd.DataFrame  # a column per metric
    spread: pd.DataFrame  # of the headline: `min` and `max`
    headline_comparisons: pd.DataFrame
    tables: dict[str, pd.DataFrame]

    @property
    def name(self) -> str:
        return self.about.name

    @property
    def compare(self) -> str | None:
        return self.about.compare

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
    """Leaves out an axis that follows from the others, as a default or a tied one does."""
    varying = [compare] if compare else []
    combinations = cells[compare].nunique() if compare else 1
    for axis in axes:
        if (
            axis != compare
            and (more := len(cells[[*varying, axis]].drop_duplicates())) > combinations
        ):
            varying.append(axis)
            combinations = more
    return [axis for axis in axes if axis in varying]


def views(tables: Tables) -> Iterator[View]:
    frames = tables.frames
    by_name = {
        t: dict(iter(frames[t].groupby("benchmark", sort=False, observed=True))) for t in frames
    }
    for about, metrics in tables.benchmarks:
        own = {table: by_name[table].get(about.name, frames[table].iloc[:0]) for table in frames}
        cells, samples, comparisons = (
            own["cells"].set_index("_cell"),
            own["samples"],
            own["comparisons"],
        )
        medians = samples.groupby(["_cell", "metric"])["value"].median().unstack()
        headline = metrics[0].name if metrics else ""
        yield View(
            about,
            metrics,
            varying=_varying(cells, about.axes, about.compare),
            fixed={
                axis: cells[axis].iloc[0]
                for axis in about.axes
                if cells[axis].nunique(dropna=False) == 1
            },
            cells=cells,
            medians=medians.reindex(columns=[metric.name for metric in metrics]),
            spread=samples[samples["metric"] == headline]
            .groupby("_cell")["value"]
            .agg(["min", "max"]),
            headline_comparisons=comparisons[comparisons["metric"] == headline].set_index("_cell"),
            tables=own,
        )
