"""One benchmark's rows of the tables, arranged for showing."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kernelsweep.analysis.scaling import COUNTS
from kernelsweep.analysis.tables import CONFIGURATION, Tables, axis_of
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import BenchmarkInfo


def hardware_name(row: Any) -> str:
    return " + ".join(filter(None, (row["cpu"], row["gpu"])))


@dataclass(frozen=True)
class View:
    about: BenchmarkInfo
    metrics: list[Metric]  # empty if no cell has a result
    tables: dict[str, pd.DataFrame]

    @property
    def name(self) -> str:
        return self.about.name

    @property
    def compare(self) -> str | None:
        return self.about.compare

    @property
    def compared(self) -> list[str]:
        """The axes behind the column `compare`."""
        return self.about.compared or list(filter(None, [self.compare]))

    @property
    def headline(self) -> Metric:
        return self.metrics[0]

    @functools.cached_property
    def cells(self) -> pd.DataFrame:
        return self.tables["cells"].set_index("_cell")

    @functools.cached_property
    def measured(self) -> pd.DataFrame:
        return self.cells[self.cells["rounds"] > 0]

    @functools.cached_property
    def varying(self) -> list[str]:
        """The axes that tell cells apart: not one that follows from the others, as a tied one does."""
        if not (self.about.paired or self.compare):  # logs that have little in common
            return [axis for axis in self.about.axes if self.cells[axis].nunique() > 1]
        groups = self.cells.groupby("_group")
        axes = [axis for axis in self.about.axes if axis != CONFIGURATION]
        shared = [a for a in axes if a not in self.compared and groups[a].nunique().max() <= 1]
        found: list[str] = []
        combinations = 1
        for axis in dict.fromkeys((*shared, *self.compared, *axes)):
            more = len(self.cells[[*found, axis]].drop_duplicates())
            if more > combinations or axis in self.compared:
                found.append(axis)
                combinations = more
        return [axis for axis in self.about.axes if axis in found]

    @property
    def group_axes(self) -> list[str]:
        return [axis for axis in self.varying if axis not in self.compared]

    @property
    def series_axes(self) -> list[str]:
        return [axis for axis in self.varying if axis not in COUNTS]

    @property
    def fixed(self) -> dict[str, str]:
        return {
            a: self.cells[a].iloc[0]
            for a in self.about.axes
            if self.cells[a].nunique() == 1 and self.cells[a].iloc[0]
        }

    @functools.cached_property
    def swept(self) -> str | None:
        """The numeric axis with the most values, if it has enough for a line."""
        numeric = [
            a
            for a in self.varying
            if self.measured[a].str.fullmatch(r"-?\d+(\.\d+)?([eE]\d{1,2})?").all()
        ]
        longest = max(numeric, key=lambda axis: self.measured[axis].nunique(), default=None)
        return longest if longest and self.measured[longest].nunique() >= 3 else None

    @functools.cached_property
    def _by_metric(self) -> Any:
        samples = self.tables["samples"].dropna(subset="round")
        return samples.groupby(["metric", "_cell"], observed=True)["value"].agg(
            middle="median", low="min", high="max"
        )

    def summary(self, metric: str) -> pd.DataFrame:
        """By cell: middle, low and high."""
        return self._by_metric[self._by_metric.index.get_level_values(0) == metric].droplevel(0)

    @functools.cached_property
    def headline_samples(self) -> Any:
        samples = self.tables["samples"]
        return samples[samples["metric"] == self.headline.name].groupby("_cell")["value"]

    @functools.cached_property
    def headline_comparisons(self) -> pd.DataFrame:
        rows = self.tables["comparisons"]
        own = (rows["metric"] == (self.headline.name if self.metrics else "")) & (
            rows["compare"] == self.compare
        )
        return rows[own].set_index("_cell")

    @functools.cached_property
    def watched_comparisons(self) -> pd.DataFrame:
        """Those that `fail_on` applies to."""
        rows = self.tables["comparisons"]
        return rows[rows["watched"] & rows["paired"] & ~rows["control"]]

    @property
    def compares_unequal_work(self) -> bool:
        """Under weak scaling, more threads do more work, so a ratio of times is no speed-up."""
        kinds = set(self.tables["scaling"]["kind"])
        return self.compare in COUNTS and kinds == {"weak"}

    @functools.cached_property
    def metric(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in self.metrics}

    def speedup(self, row: Any) -> tuple[float, float, float]:
        """A comparison's ratio and its interval, turned so that more is better. NaN if that is unknown."""
        ratio, low, high = row["ratio"], row["low"], row["high"]
        better = row["better"]
        if better == "unknown" or not 0 < ratio < math.inf:
            return math.nan, math.nan, math.nan
        return (
            (ratio, low, high)
            if better == "higher"
            else (1 / ratio, 1 / high, 1 / low if low else math.inf)
        )

    def label(self, row: Any, axes: list[str] | None = None) -> str:
        shown = self.varying if axes is None else axes
        return ", ".join(
            f"{axis_of(axis)}={row[axis]}" for axis in shown if pd.notna(row[axis]) and row[axis]
        )

    def values(self, row: Any) -> str:
        """A shorter label, for figures. A bare number still needs its axis."""
        texts = (
            f"{axis_of(axis)}={row[axis]}" if row[axis].isdecimal() else row[axis]
            for axis in self.varying
        )
        return ", ".join(filter(None, texts)) or self.name


def views(tables: Tables) -> Iterator[View]:
    frames = tables.frames
    by_name = {
        t: dict(iter(frames[t].groupby("benchmark", sort=False, observed=True))) for t in frames
    }
    for about, metrics in tables.benchmarks:
        yield View(
            about,
            metrics,
            {table: by_name[table].get(about.name, frames[table].iloc[:0]) for table in frames},
        )
