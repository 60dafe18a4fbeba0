"""The tables that the page shows. A cell is a text, or a number with its text for people."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from kernelsweep.analysis.scaling import LOSSES
from kernelsweep.analysis.tables import BUILD_FACTS, NOT_REACHED, axis_of
from kernelsweep.report.numbers import format_quantity, format_ratio
from kernelsweep.report.view import View, hardware_name

MAX_METRICS = 24  # columns; the CSV has them all
MAX_ROWS = 20_000
Entry = str | tuple[str, float]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[list[Entry]]
    total: int
    units: list[str]  # by column, of the numbers as they are downloaded


def _entry(value: Any, unit: str | None) -> Entry:
    if value is None or pd.isna(value):
        return ""
    if unit is None:
        return str(value)
    return (
        (format_ratio(value) if unit == "ratio" else format_quantity(value, unit), float(value))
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
    plain = ["" if unit in (None, "ratio") else str(unit) for unit in kinds.values()]
    return Table(name, list(map(axis_of, kinds)), rows, len(frame), plain)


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


def results(view: View) -> Table:
    frame, units = view.measured[view.varying].copy(), {}
    for metric in view.metrics[:MAX_METRICS]:
        medians = view.summary(metric.name)["middle"]
        # Phases have a table of their own.
        if metric is view.headline or (medians.any() and not metric.phase_of):
            column = metric.name if metric.name not in frame else f"{metric.name} (metric)"
            frame[column], units[column] = medians, metric.unit
    rows = view.headline_comparisons
    speedups = pd.DataFrame(
        map(view.speedup, rows.to_dict("records")),
        rows.index,
        ["speed-up", "from", "to"],
        dtype=float,
    )
    verdicts = rows["verdict"].where(rows["paired"], "unpaired").reindex(frame.index)
    baselines = set(zip(rows["_group"], rows["baseline"], strict=True))
    if view.compare:
        is_baseline = [
            pair in baselines
            for pair in zip(view.measured["_group"], view.measured[view.compare], strict=True)
        ]
        verdicts = verdicts.mask(pd.Series(is_baseline, frame.index), "baseline")
    frame = frame.join(speedups, lsuffix=" (axis)").assign(
        rounds=view.measured["rounds"], verdict=verdicts
    )
    first = dict(list(units.items())[:1]) | dict.fromkeys(speedups, "ratio")
    shown = table("results", frame, list(frame.columns[: len(view.varying)]), first, ("verdict",))
    rest = table("", frame, [], {"rounds": ""} | dict(list(units.items())[1:]))
    return Table(
        shown.name,
        shown.columns + rest.columns,
        [a + b for a, b in zip(shown.rows, rest.rows, strict=True)],
        shown.total,
        shown.units + rest.units,
    )


def best(view: View) -> Table:
    rows = view.tables["best"]
    rows = rows.assign(median=rows["_cell"].map(view.summary(view.headline.name)["middle"]))
    units = {"rank": "", "median": view.headline.unit, "rounds": ""}
    units |= dict.fromkeys(("ratio", "low", "high"), "ratio")
    return table("best", rows, view.varying, units, ("tied",))


def changes(view: View) -> Table:
    texts, units = (
        [*view.group_axes, "commit", "subject", "previous", "kind"],
        ("ratio", "low", "high"),
    )
    return table(
        "changes", view.tables["changes"], texts, dict.fromkeys(units, "ratio"), ("verdict",)
    )


def differences(view: View) -> Table:
    texts = [*view.group_axes, "baseline", "candidate", "part", "quantity"]
    return table("differences", view.tables["differences"], texts, {"before": "", "after": ""})


def comparisons(view: View) -> Table:
    units = dict.fromkeys(("ratio", "low", "high"), "ratio") | {"rounds": ""}
    return table(
        "comparisons",
        view.tables["comparisons"],
        [*view.group_axes, "metric", "baseline", "candidate"],
        units,
        ("paired", "verdict"),
    )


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
    return table(
        "phases", view.tables["phases"], [*view.varying, "phase", "phase_of", "kind"], units
    )


def amdahl(view: View) -> Table:
    units = _by_suffix("kernel_speedup", "overall_speedup", "amdahl_limit")
    return table(
        "amdahl",
        view.tables["amdahl"],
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
    units = {"median": rows["unit"].iloc[0] if len(rows) else "", "ratio": "ratio"}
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
            cell["reason"],
            "" if view.about.paired else cell["source"],
        )
        for view in views
        for cell in view.cells[view.cells["status"] == status].to_dict("records")
        if cell["reason"] != NOT_REACHED  # the findings count those
    ]
    columns = ["benchmark", "cell", "reason", "file"]
    return table(status, pd.DataFrame(rows, columns=columns), columns)
