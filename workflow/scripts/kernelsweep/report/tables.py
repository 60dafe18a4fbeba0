"""The tables that the page shows. A cell is a text, or a number with its text for people."""

import functools
import math
import re
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import pandas as pd

from kernelsweep.analysis.scaling import LOSSES
from kernelsweep.analysis.tables import BUILD_FACTS, NOT_REACHED, OWN_COLUMNS, axis_of
from kernelsweep.report.losses import kernel_name
from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.ratios import Ratio, is_speed, times
from kernelsweep.report.terms import plain
from kernelsweep.report.verdicts import short_verdict
from kernelsweep.report.view import View, hardware_name

MAX_METRICS = 24  # columns; the CSV has them all
MAX_ROWS = 20_000
_LONG_TEXT = 30  # characters
Entry = str | tuple[str, float] | tuple[str, float, str]  # the last with a verdict, for its colour
_TITLES = {
    "wall_s": "time", "sync_s": "at barriers", "wait_s": "waiting for threads", "lock_s": "waiting for locks",
    "rank_wait_s": "waiting for ranks", "local_speedup": "region if balanced", "global_speedup": "program if balanced",
    "gain_if_free": "speed if it were free", "seconds": "time", "phase_events": "events", "speedup": "relative speed",
    "imbalance_percent": "between threads", "rank_imbalance_percent": "between ranks", "rank_cpus": "CPUs",
    "kernel_speedup": "kernel's speed", "rest_speedup": "the rest's speed", "overall_speedup": "overall speed",
    "amdahl_limit": "Amdahl's limit", "fma": "fused multiply-adds", "compile_s": "compiling",
}  # fmt: skip


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[list[Entry]]
    total: int
    units: list[str]  # by column, of the numbers as they are downloaded
    note: str = ""
    cells: list[int] = field(default_factory=list)  # by row, for links to it

    def has_numbers(self, column: int) -> bool:
        return any(not isinstance(row[column], str) for row in self.rows)

    def kind_of(self, column: int) -> str:
        """For its header's class."""
        if self.has_numbers(column):
            return "number"
        return "long" if any(len(row[column]) > _LONG_TEXT for row in self.rows) else ""

    def without_empty_columns(self) -> "Table":
        kept = [any(column) for column in zip(*self.rows, strict=True)]
        columns, units = (list(compress(row, kept)) for row in (self.columns, self.units))
        rows = [list(compress(row, kept)) for row in self.rows]
        return replace(self, columns=columns, units=units, rows=rows)


def ratio_entry(ratio: Ratio) -> Entry:
    return (str(ratio), ratio.middle) if math.isfinite(ratio.middle) else str(ratio)


def _title(column: str) -> str:
    """Our own columns get plain words. An axis is never named like one of them."""
    if column not in OWN_COLUMNS:
        return axis_of(column)
    return _TITLES.get(column, re.sub("_(s|percent|bytes)$", "", column).replace("_", " "))


def _entry(value: Any, unit: str | None) -> Entry:
    if isinstance(value, Ratio):
        return ratio_entry(value)
    if value is None or pd.isna(value):
        return ""
    if unit is None:
        return str(value)
    return (
        (times(value) if unit == "ratio" else format_quantity(value, unit), float(value))
        if math.isfinite(value)
        else "∞"
    )


def table(
    name: str,
    frame: pd.DataFrame,
    texts: list[str],
    units: dict[str, str] | None = None,
    after: tuple[str, ...] = (),
) -> Table:
    """Columns of text, then of numbers by their units, then of text again. Empty ones are left out."""
    kinds = {**dict.fromkeys(texts), **(units or {}), **dict.fromkeys(after)}
    kinds = {
        column: unit
        for column, unit in kinds.items()
        if (frame[column].notna() & (frame[column] != "")).any()
    }
    entry = functools.lru_cache(typed=True, maxsize=4096)(_entry)
    columns = [
        [entry(value, unit) for value in frame[column].head(MAX_ROWS).tolist()]
        for column, unit in kinds.items()
    ]
    rows = list(map(list, zip(*columns, strict=True)))
    printed = ["" if unit in (None, "ratio") else str(unit) for unit in kinds.values()]
    return Table(name, list(map(_title, kinds)), rows, len(frame), printed)


def _by_suffix(*columns: str) -> dict[str, str]:
    suffixes = {
        "_s": "s",
        "seconds": "s",
        "_percent": "%",
        "_bytes": "B",
        "speedup": "ratio",
        "ratio": "ratio",
        "_limit": "ratio",
        "_free": "ratio",
    }
    return {
        column: next((unit for end, unit in suffixes.items() if column.endswith(end)), "")
        for column in columns
    }


def ratio_title(view: View) -> str:
    metric = view.headline
    return f"relative {'speed' if is_speed(metric.unit, metric.better) else view.word(metric.name)}"


def results(view: View) -> Table:
    cells, compared = view.measured, view.headline_comparisons
    made = table("results", cells, view.differing)
    rows = made.rows or [[] for _ in cells.index[:MAX_ROWS]]
    columns, units = made.columns, made.units

    def add(title: str, values: pd.Series, unit: str | None) -> None:
        entries = [_entry(value, unit) for value in values.reindex(cells.index[:MAX_ROWS])]
        if any(entries):
            columns.append(title)
            units.append(unit or "")
            for row, entry in zip(rows, entries, strict=True):
                row.append(entry)

    records = compared.to_dict("records")
    verdicts = dict.fromkeys(map(view.baseline_of, records), "baseline")
    verdicts |= zip(compared.index, map(short_verdict, records), strict=True)
    add(view.word(view.headline.name), view.medians, view.headline.unit)
    add(ratio_title(view), pd.Series(map(view.ratio, records), compared.index, object), None)
    add("verdict", pd.Series(verdicts, dtype=object), None)
    add("rounds", cells["rounds"], "")
    for metric in view.metrics[1:MAX_METRICS]:
        medians = view.summary(metric.name)["middle"]
        if medians.any() and not metric.phase_of:  # phases have a table of their own
            add(view.word(metric.name), medians, metric.unit)
    return Table("results", columns, rows, len(cells), units, cells=cells.index[:MAX_ROWS].tolist())


def _with_ratios(view: View, name: str) -> pd.DataFrame:
    rows = view.tables[name]
    ratios = pd.Series(map(view.of_the_headline, rows.to_dict("records")), rows.index, object)
    return rows.assign(**{ratio_title(view): ratios})


def best(view: View) -> Table:
    rows = _with_ratios(view, "best")
    rows = rows.assign(
        median=rows["_cell"].map(view.medians), tied=rows["tied"].map({True: "yes", False: "no"})
    )
    units = {"rank": "", "median": view.headline.unit, ratio_title(view): "", "rounds": ""}
    return table("best", rows, view.varying, units, ("tied",))


def changes(view: View) -> Table:
    texts = [*view.group_axes, "commit", "subject", "previous", "kind"]
    return table(
        "changes", _with_ratios(view, "changes"), texts, {ratio_title(view): ""}, ("verdict",)
    )


def differences(view: View) -> Table:
    texts = [*view.group_axes, "baseline", "candidate", "part", "quantity"]
    return table("differences", view.tables["differences"], texts, {"before": "", "after": ""})


def comparisons(view: View) -> Table:
    every = view.tables["comparisons"]
    rows = every.head(MAX_ROWS)
    records = rows.to_dict("records")
    rows = rows.assign(
        metric=rows["metric"].map(view.word),
        ratio=pd.Series(map(view.ratio, records), rows.index, object),
        of=[
            "its speed" if is_speed(row["unit"], row["better"]) else "its value" for row in records
        ],
        verdict=list(map(short_verdict, records)),
    )
    texts = [*view.group_axes, "metric", "baseline", "candidate"]
    made = table("comparisons", rows, texts, {"ratio": ""}, ("of", "rounds", "verdict"))
    return replace(made, total=len(every))


def _in_own_units(name: str, frame: pd.DataFrame, texts: list[str], units: dict[str, str]) -> Table:
    """The unit "own" is that of the rows, which is a column if they differ."""
    own = frame["unit"].unique()
    shared = own[0] if len(own) == 1 else ""
    units = {column: shared if unit == "own" else unit for column, unit in units.items()}
    after = ("unit",) * (len(own) > 1) + ("beyond_spread",) * ("beyond_spread" in frame)
    return table(name, frame, texts + ["metric"] * (frame["metric"].nunique() > 1), units, after)


def ranking(view: View) -> Table:
    rows = view.tables["ranking"]
    sides = {f"{side}{end}": "own" for side in ("before", "after") for end in ("", "_min", "_max")}
    texts = [*view.group_axes, "baseline", "candidate"]
    return _in_own_units(
        "ranking", rows.head(0 if len(rows) < 2 else None), texts, {"speedup": "ratio"} | sides
    )


def pivot(view: View) -> Table:
    rows = view.tables["pivot"]
    medians = dict.fromkeys(rows.columns[rows.columns.get_loc("unit") + 1 :], "own")
    texts = [axis for axis in view.about.axes if rows[axis].nunique() > 1]
    made = _in_own_units("pivot", rows.head(0 if len(rows) < 2 else None), texts, medians)
    return replace(made, columns=[title.split("=", 1)[-1] for title in made.columns])


def phases(view: View) -> Table:
    units = _by_suffix(
        "seconds", "share_percent", "phase_events", "per_event_s", "gain_if_free", "rank"
    )
    rows = view.tables["phases"]
    words = {c: rows[c].map(view.word, na_action="ignore") for c in ("phase", "phase_of")}
    return table("phases", rows.assign(**words), [*view.varying, *words, "kind"], units)


def amdahl(view: View) -> Table:
    rows = view.tables["amdahl"]
    units = _by_suffix("kernel_speedup", "rest_speedup", "overall_speedup", "amdahl_limit")
    return table(
        "amdahl",
        rows.assign(kernel_phases=[kernel_name(view, text) for text in rows["kernel_phases"]]),
        [*view.group_axes, "baseline", "candidate", "kernel_phases"],
        units,
    )


def regions(view: View) -> Table:
    units = _by_suffix(
        "level",
        "parallelism",
        "instances",
        "wall_s",
        "sync_s",
        "wait_s",
        "lock_s",
        "rank_wait_s",
        "slowest_rank",
        "overhead_percent",
        "local_speedup",
        "global_speedup",
    )
    return table("regions", view.tables["regions"], [*view.varying, "region", "location"], units)


def placement(view: View) -> Table:
    return table(
        "placement", view.tables["placement"], view.varying, {"rank": ""}, ("host", "rank_cpus")
    )


def scaling(view: View) -> Table:
    units = _by_suffix("speedup", "efficiency_percent", *LOSSES)
    return table(
        "scaling", view.tables["scaling"], [*view.varying, "address", "location", "kind"], units
    )


def profiles(view: View) -> Table:
    return table(
        "profiles",
        view.tables["profiles"],
        [*view.varying, "kernel_name", "metric"],
        {"launches": "", "value": ""},
        ("unit",),
    )


def builds(view: View) -> Table:
    units = _by_suffix(*BUILD_FACTS)
    return table("builds", view.tables["builds"], view.varying, units, ("shape", "shapes_tried"))


def _with_hardware(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(
        **{"CPU and GPU": [hardware_name(row) for row in frame[["cpu", "gpu"]].to_dict("records")]}
    )


def history(view: View) -> Table:
    rows = _with_hardware(view.tables["history"])
    rows[ratio_title(view)] = rows["ratio"].astype(float).map(view.relative)
    units = {"median": rows["unit"].iloc[0] if len(rows) else "", ratio_title(view): "ratio"}
    return table("history", rows, [*view.varying, "started", "CPU and GPU", "commit"], units)


def provenance(view: View) -> Table:
    columns = [
        "CPU and GPU",
        "versions",
        "compiler",
        "commit",
        "host",
        "slurm_job",
        "exclusive",
        "measured",
        "reused",
        "script",
        "source",
    ]
    return table("provenance", _with_hardware(view.measured), [*view.varying, *columns])


def without_result(views: list[View], status: str) -> Table:
    rows = [
        (
            view.name,
            view.label(cell) or view.label(cell, list(view.fixed)),
            plain(cell["reason"]),
            "" if view.about.paired else cell["source"],
        )
        for view in views
        for cell in view.cells[view.cells["status"] == status].to_dict("records")
        if cell["reason"] != NOT_REACHED  # the findings count those
    ]
    columns = ["benchmark", "cell", "reason", "file"]
    return table(status, pd.DataFrame(rows, columns=columns), columns)
