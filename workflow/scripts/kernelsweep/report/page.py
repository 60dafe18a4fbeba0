"""The report: one HTML file that needs nothing else."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from kernelsweep.analysis.tables import BUILD_FACTS, Tables
from kernelsweep.analysis.verdicts import ERROR_RATE
from kernelsweep.files import atomic
from kernelsweep.layout import FIGURES, REPORT, slug
from kernelsweep.report.figures import Colours, benchmark_svg, hardware_name, history_svg
from kernelsweep.report.findings import findings, speedup
from kernelsweep.report.numbers import format_number, format_quantity, format_ratio
from kernelsweep.report.view import View


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]
    numeric: range  # the columns that are set flush right


def _interval(low: float, high: float) -> str:
    return "" if pd.isna(low) else f"{format_ratio(low)} to {format_ratio(high)}"


def _results_table(view: View) -> Table:
    # A metric that is zero throughout, as transfer is on a CPU, says nothing.
    metrics = [m for m in view.metrics if m is view.headline or view.medians[m.name].any()]
    medians = view.medians.to_dict("index")
    compared = view.headline_comparisons.to_dict("index")
    baselines = {(row["_group"], row["baseline"]) for row in compared.values()}
    rows = []
    for number, cell in view.measured.to_dict("index").items():
        row = [cell[axis] for axis in view.varying]
        row += [format_quantity(medians[number][metric.name], metric.unit) for metric in metrics]
        row.append(str(cell["rounds"]))
        if number in compared:
            ratio, low, high = speedup(compared[number], view)
            row += [format_ratio(ratio), _interval(low, high), compared[number]["verdict"]]
        elif compared:
            row += ["", "", "baseline" if (cell["_group"], cell[view.compare]) in baselines else ""]
        rows.append(row)
    columns = [*view.varying, *(metric.name for metric in metrics), "rounds"]
    numeric = range(len(view.varying), len(columns) + 2)
    return Table(columns + ["speed-up", "interval", "verdict"] * bool(compared), rows, numeric)


def _comparisons_table(view: View) -> Table:
    labels = [*view.group_axes, "metric", "baseline", "candidate"]
    rows = [
        ["" if pd.isna(row[label]) else row[label] for label in labels]
        + [format_ratio(row["ratio"]), _interval(row["low"], row["high"])]
        + [str(row["rounds"]), row["verdict"]]
        for row in view.tables["comparisons"].to_dict("records")
    ]
    columns = [*labels, "candidate / baseline", "interval", "rounds", "verdict"]
    return Table(columns, rows, range(len(labels), len(labels) + 3))


def _numbers_table(frame: pd.DataFrame, labels: list[str], numbers: list[str]) -> Table:
    """A column's name ends in its unit."""
    shown = [column for column in numbers if frame[column].notna().any()]

    def text(column: str, value: Any) -> str:
        if pd.isna(value):
            return ""
        return format_quantity(value, "s") if column.endswith("_s") else format_number(value)

    rows = [
        [row[label] for label in labels] + [text(column, row[column]) for column in shown]
        for row in frame.to_dict("records")
    ]
    columns = labels + [column.removesuffix("_s").replace("_", " ") for column in shown]
    return Table(columns, rows, range(len(labels), len(columns)))


def _history_table(view: View) -> Table:
    rows = [
        [row[axis] for axis in view.varying]
        + [
            row["started"][:19].replace("T", " "),
            hardware_name(row),
            "" if pd.isna(row["commit"]) else row["commit"][:10],
        ]
        + [
            format_quantity(row["median"], row["unit"]),
            "" if pd.isna(row["ratio"]) else format_ratio(row["ratio"]),
        ]
        for row in view.tables["history"].to_dict("records")
    ]
    columns = [
        *view.varying,
        "started (UTC)",
        "hardware",
        "commit",
        "median",
        "unpaired ratio to the one before",
    ]
    return Table(columns, rows, range(len(columns) - 2, len(columns)))


def _embedded(name: str, svg: bytes) -> str:
    (FIGURES / f"{name}.svg").write_bytes(svg)
    return base64.b64encode(svg).decode()


def _section(view: View, colours: Colours) -> dict[str, Any]:
    figure = trend = None
    if len(view.measured):
        figure = _embedded(slug(view.name), benchmark_svg(view, colours))
    if len(view.tables["history"]):
        trend = _embedded(f"{slug(view.name)}.history", history_svg(view))
    region_numbers = ["instances", "wall_s", "fork_s", "wait_s", "sync_s", "overhead_percent"]
    return {
        "view": view,
        "anchor": f"benchmark-{slug(view.name)}",
        "findings": findings(view),
        "figure": figure,
        "trend": trend,
        "history": _history_table(view),
        "checks": list(view.measured["check"].unique()),
        "results": _results_table(view),
        "comparisons": _comparisons_table(view),
        "regions": _numbers_table(
            view.tables["regions"], [*view.varying, "region", "location"], region_numbers
        ),
        "builds": _numbers_table(view.tables["builds"], view.varying, list(BUILD_FACTS)),
    }


def _without_result(all_views: list[View], status: str) -> Table:
    rows = [
        [view.name, view.label(cell) or view.label(cell, list(view.fixed)), cell["reason"]]
        for view in all_views
        for cell in view.cells[view.cells["status"] == status].to_dict("records")
    ]
    return Table(["benchmark", "cell", "reason"], rows, range(0))


def write_report(tables: Tables, all_views: list[View]) -> None:
    FIGURES.mkdir(parents=True, exist_ok=True)
    colours = Colours()
    machines = [[value or "none" for value in machine.values()] for machine in tables.machines]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("report.html").render(
        sections=[_section(view, colours) for view in all_views],
        failed=_without_result(all_views, "failed"),
        skipped=_without_result(all_views, "skipped"),
        hardware=Table(["CPU", "memory", "GPU", "versions"], machines, range(0)),
        statuses=tables.frames["cells"]["status"].value_counts().to_dict(),
        warnings=tables.warnings,
        confidence=f"{1 - ERROR_RATE:.0%}",
    )
    with atomic(REPORT) as file:
        file.write(page.encode(errors="replace"))
