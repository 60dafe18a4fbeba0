"""The report: one HTML file that needs nothing else."""

import base64
import functools
import shlex
import shutil
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.tables import Tables
from kernelsweep.analysis.verdicts import ERROR_RATE
from kernelsweep.files import atomic
from kernelsweep.layout import FIGURES, REPORT, slug
from kernelsweep.report import losses, tables
from kernelsweep.report.figures import (
    changes,
    history,
    metrics,
    phases,
    races,
    regions,
    roofline,
    style,
    verdicts,
)
from kernelsweep.report.findings import Finding, Found
from kernelsweep.report.summary import totals, what_was_reused, when_and_where
from kernelsweep.report.view import View

FIRST_ROWS = 100  # of a table are in the HTML; the script shows the rest on demand
MAX_BREAKDOWNS = 200
_FIGURES = {
    "": metrics.headline,
    "metrics": metrics.others,
    "verdicts": verdicts.intervals,
    "roofline": roofline.chart,
    "phases": phases.breakdown,
    "efficiency": regions.efficiency,
    "regions": regions.heat_map,
    "timeline": regions.timeline,
    "history": history.trend,
}
# A search has too many cells for a row each, and its rounds are not paired by position.
_OF_A_SEARCH: dict[str, dict[str, Any]] = {
    "best": {"": races.leaders, "metrics": races.landscape, "verdicts": None},
    "changes": {"": changes.steps, "metrics": None, "verdicts": None},
}
_TABLES = (
    tables.results, tables.comparisons, tables.phases, tables.amdahl, tables.regions, tables.scaling,
    tables.profiles, tables.builds, tables.history, tables.provenance, tables.ranking, tables.pivot,
    tables.best, tables.changes, tables.differences, tables.placement,
)  # fmt: skip


def _section(
    view: View, found: list[Finding], palette: style.Colours, command: str, folder: Path
) -> Row:
    section: Row = {
        "view": view,
        "findings": found,
        "anchor": f"benchmark-{slug(view.name)}",
        "figures": {},
    }
    if not view.metrics:
        return section
    colours = palette.assign(view.measured[view.compare]) if view.compare else {}
    for kind, draw in (_FIGURES | _OF_A_SEARCH.get(view.about.find or "", {})).items():
        name = ".".join(filter(None, (slug(view.name), kind)))
        if draw and (svg := style.save(folder, name, functools.partial(draw, view, colours))):
            section["figures"][kind] = base64.b64encode(svg).decode()
    return section | {
        "tables": {made.name: made for made in (make(view) for make in _TABLES)},
        "checks": [check for check in view.measured["check"].unique() if check],
        "breakdowns": losses.breakdown_sentences(view, view.measured.index[-MAX_BREAKDOWNS:]),
        "command": f"{command} --config {shlex.quote(f'remeasure={view.name}')}"
        if view.about.paired
        else command,
    }


def write_report(everything: Tables, found: Found, failures: list[str], results: Path) -> None:
    shutil.rmtree(results / FIGURES, ignore_errors=True)
    (results / FIGURES).mkdir(parents=True)
    views, palette = [view for view, _ in found], style.Colours()
    machines = pd.DataFrame(
        map(vars, everything.machines), columns=["cpu", "memory", "gpu", "versions"]
    )
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    page = templates.get_template("report.html").generate(
        sections=[
            _section(view, own, palette, everything.command, results / FIGURES)
            for view, own in found
        ],
        failed=tables.without_result(views, "failed"),
        skipped=tables.without_result(views, "skipped"),
        hardware=tables.table("hardware", machines, list(machines)),
        failures=failures,
        is_gated=any(view.about.fail_on for view in views),
        totals=f"{when_and_where(everything)} {totals(everything)} {what_was_reused(everything)}",
        warnings=everything.warnings,
        confidence=f"{1 - ERROR_RATE:.0%}",
        first_rows=FIRST_ROWS,
    )
    with atomic(results / REPORT) as file:
        file.writelines(part.encode(errors="replace") for part in page)
