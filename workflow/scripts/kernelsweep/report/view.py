"""One benchmark's rows of the tables, arranged for showing."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from kernelsweep.analysis.scaling import COUNTS
from kernelsweep.analysis.tables import CONFIGURATION, Tables, axis_of
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import PREVIOUS, BenchmarkInfo
from kernelsweep.report import terms
from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.ratios import Ratio

_OWN_SUITES = ("sort", "me", "evgen", "overhead", "python", "import (mg-check)", "import (mg-tput)")
_MOST_WHERE = 48  # characters


class Finding(NamedTuple):
    text: str
    evidence: str = "results"  # or phases, regions, failed, skipped, or none
    cell: int | None = None  # whose row of the results shows it
    is_bad: bool = False  # it tells of a regression


class Bars(NamedTuple):
    labels: list[str]
    values: list[float]
    unit: str
    marked: list[bool]
    what: str = ""  # after each value, if it is not the headline


def hardware_name(row: Any) -> str:
    return " + ".join(filter(None, (row["cpu"], row["gpu"])))


def alike_but_for_numbers(rows: pd.DataFrame, column: str) -> list[pd.DataFrame]:
    """The rows by their text in that column, paths aside, so that each kind of message is told once."""
    kinds = rows[column].astype(str).str.replace(r"[\d.,]+|\S*/\S*", "", regex=True)
    return [alike for _, alike in rows.groupby(kinds, sort=False)]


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
    def differing(self) -> list[str]:
        axes = (axis for axis in self.about.axes if axis != CONFIGURATION)
        return [axis for axis in axes if axis in self.compared or self.cells[axis].nunique() > 1]

    @functools.cached_property
    def varying(self) -> list[str]:
        """The axes that tell cells apart: not one that follows from the others, as a tied one does."""
        if not (self.about.paired or self.compare):  # logs that have little in common
            return self.differing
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
            if self.cells[a].nunique() == 1 and self.cells[a].iloc[0] and a not in self.about.idle
        }

    @functools.cached_property
    def swept(self) -> str | None:
        """The numeric axis with the most values, if they make lines. A compared one comes last."""
        numeric = [
            a
            for a in self.varying
            if self.measured[a].str.fullmatch(r"-?\d+(\.\d+)?([eE]\d{1,2})?").all()
        ]
        counts = {axis: n for axis in numeric if (n := self.measured[axis].nunique()) >= 3}
        for axis in [*counts] if len(self.varying) > 1 else ():
            lines = self.measured[[other for other in self.varying if other != axis]]
            if lines.duplicated(keep=False).mean() < 0.5:  # most would be single points
                del counts[axis]
        return max(counts, key=lambda axis: (axis not in self.compared, counts[axis]), default=None)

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
    def compares_counts(self) -> bool:
        """Whether the cells of a group differ only in their threads, ranks or nodes, if in anything."""
        return set(self.compared) <= set(COUNTS)

    @property
    def compares_unequal_work(self) -> bool:
        """Under weak scaling, more threads do more work, so a ratio of times is no speed-up."""
        kinds = set(self.tables["scaling"]["kind"])
        return bool(self.compared) and self.compares_counts and kinds == {"weak"}

    @functools.cached_property
    def metric(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in self.metrics}

    @property
    def is_chained(self) -> bool:
        return self.about.against == PREVIOUS

    @functools.cached_property
    def has_other_phases(self) -> bool:
        """Whether the headline is a phase, and not all of its total."""
        if not (total := self.headline.phase_of) or total not in self.metric:
            return False
        return bool(
            (self.summary(total)["middle"].reindex(self.medians.index) > 1.01 * self.medians).any()
        )

    @functools.cached_property
    def medians(self) -> pd.Series:
        """Of the headline, by cell."""
        return self.summary(self.headline.name)["middle"]

    def value(self, cell: int) -> str:
        text = format_quantity(self.medians[cell], self.headline.unit, 3)
        return (
            text.replace("/s", " events/s").replace("  ", " ")
            if self.headline.rate_of == "me"
            else text
        )

    @functools.cached_property
    def _by_name(self) -> dict[tuple[int, str], int]:
        names = zip(self.measured["_group"], self.measured[self.compare], strict=True)
        return dict(reversed(list(zip(names, self.measured.index, strict=True))))

    def baseline_of(self, comparison: Any) -> int:
        return self._by_name[comparison["_group"], comparison["baseline"]]

    def ratio(self, comparison: Any) -> Ratio:
        return Ratio.of(comparison, comparison["unit"], comparison["better"])

    def of_the_headline(self, row: Any) -> Ratio:
        """For a row of a search's tables."""
        return Ratio.of(row, self.headline.unit, self.headline.better)

    def relative(self, ratio: float) -> float:
        return self.of_the_headline({"ratio": ratio}).middle

    def word(self, metric: str) -> str:
        """For one of our own metrics. A user's keep their names."""
        if self.about.suite in _OWN_SUITES:
            return (terms.METRICS | terms.OF_ANY_PROGRAM).get(metric, metric.replace("_", " "))
        return terms.OF_ANY_PROGRAM.get(metric, metric)

    def named(self, axis: str, value: str) -> str:
        """A value of an axis, with its axis if it is a bare number, or with what a backend means."""
        if re.fullmatch(r"[\d.]+", value):
            return f"{axis_of(axis)}={value}"
        is_a_backend = axis == "backend" and self.about.suite != "command"
        meaning = terms.BACKENDS.get(value, value) if is_a_backend else value
        return value if meaning.lower() == value.lower() else f"{meaning} ({value})"

    def label(self, row: Any, axes: list[str] | None = None) -> str:
        shown = self.varying if axes is None else axes
        return ", ".join(
            f"{axis_of(axis)}={row[axis]}" for axis in shown if pd.notna(row[axis]) and row[axis]
        )

    def where(self, row: Any, axes: list[str] | None = None) -> str:
        """A label for a sentence, with as many axes as fit. Those that are compared are left out."""
        texts = list[str]()
        usual = self.group_axes if len(self.headline_comparisons) else self.varying
        for axis in usual if axes is None else axes:
            if pd.notna(value := row[axis]) and value:
                counts_keys = axis == "log2n" and self.about.suite in ("sort", "import (bitonic)")
                is_plain = axis in ("process", "name", "test", "workload")
                texts.append(
                    f"2^{value} keys"
                    if counts_keys
                    else value
                    if is_plain
                    else f"{axis_of(axis)}={value}"
                )
        while len(texts) > 1 and len(", ".join(texts)) > _MOST_WHERE:
            texts.pop()
        return ", ".join(texts)

    def values(self, row: Any, axes: list[str] | None = None) -> str:
        """A shorter label, for figures. A bare number still needs its axis."""
        texts = (
            f"{axis_of(axis)}={row[axis]}" if row[axis].isdecimal() else row[axis]
            for axis in axes or self.varying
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
