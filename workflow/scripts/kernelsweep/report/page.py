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
from kernelsweep.analysis.verdicts import ERROR_RATE
from kernelsweep.files import atomic
from kernelsweep.layout import FIGURES, REPORT, slug
from kernelsweep.report import losses, tables, terms
from kernelsweep.report.answers import Answered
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
from kernelsweep.report.figures.glance import glance
from kernelsweep.report.kernels import is_a_profile
from kernelsweep.report.overview import is_a_sweep
from kernelsweep.report.summary import Summary
from kernelsweep.report.view import View

FIRST_ROWS = 100  # of a table are in the HTML; the script shows the rest on demand
MAX_BREAKDOWNS = 200
_COLOURED = ("faster", "slower", "inconclusive", "baseline", "unpaired")  # words in a table
# Each figure, with what to see in it.
_FIGURES: dict[str, tuple[Any, str]] = {
    "": (
        metrics.headline,
        "How far apart the cells are. A point is a median, and its bar the range of the rounds, or a ratio's "
        "interval.",
    ),
    "metrics": (metrics.others, "The other metrics: medians, with the range of the rounds."),
    "verdicts": (
        verdicts.intervals,
        "Whether a difference is real: it is if the thick interval misses 1. A dot is one round, and the grey"
        " band is the margin.",
    ),
    "roofline": (
        roofline.chart,
        "How much is left to gain. A point is a cell, and its line the most that memory, and then arithmetic,"
        " allow.",
    ),
    "phases": (phases.breakdown, "The longest part of a bar is the stage to speed up next."),
    "efficiency": (
        regions.efficiency,
        "Perfect scaling would stay at 100%. Any bars show where the rest goes.",
    ),
    "regions": (
        regions.heat_map,
        "The share of each region's time that goes to barriers, and to waiting for the slowest rank."
        " The longest region is on top.",
    ),
    "timeline": (
        regions.timeline,
        "The first regions, thread by thread. Grey is waiting for the slowest.",
    ),
    "history": (
        history.trend,
        "Earlier measurements, with a line for each cell and hardware. They did not take turns, so they get "
        "no verdict.",
    ),
}
# A search has too many cells for a row each, and its rounds are not paired by position.
_OF_A_SEARCH: dict[str, dict[str, tuple[Any, str]]] = {
    "best": {
        "": (
            races.leaders,
            "The leading cells against the best. Those in blue cannot be told from it.",
        ),
        "metrics": (
            races.landscape,
            "Where the good cells lie, on the two axes that matter most. A blank has no result.",
        ),
        "verdicts": (None, ""),
    },
    "changes": {
        "": (
            changes.steps,
            "Each coloured step is a confirmed change. The height is against the first value.",
        ),
        "metrics": (None, ""),
        "verdicts": (None, ""),
    },
}
_OF_A_PROFILE: dict[str, tuple[Any, str]] = {
    "": (
        metrics.kernels,
        "Each kernel's time over all its launches. The top one is to speed up first.",
    ),
    "metrics": (None, ""),
}
_TABLES = (
    tables.results, tables.comparisons, tables.phases, tables.amdahl, tables.regions, tables.scaling,
    tables.profiles, tables.builds, tables.history, tables.provenance, tables.ranking, tables.pivot,
    tables.best, tables.changes, tables.differences, tables.placement,
)  # fmt: skip


def _embedded(drawn: style.Drawn | None, caption: str = "") -> Row | None:
    svg = drawn and base64.b64encode(drawn.svg).decode()
    return {"svg": svg, "cut": drawn.cut, "caption": caption} if drawn else None


def _anchor(benchmark: str) -> str:
    return f"benchmark-{slug(benchmark)}"


def _section(answer: Answered, palette: style.Colours, command: str, folder: Path) -> Row:
    view = answer.view
    section: Row = {"view": view, "answer": answer, "anchor": _anchor(view.name), "figures": {}}
    if not view.metrics:
        return section
    colours = palette.assign(view.measured[view.compare]) if view.compare else {}
    own = _OF_A_PROFILE if is_a_profile(view) else _OF_A_SEARCH.get(view.about.find or "", {})
    for kind, (draw, caption) in (_FIGURES | own).items():
        stem = folder / ".".join(filter(None, (slug(view.name), kind)))
        drawn = draw and style.save(functools.partial(draw, view, colours), stem)
        section["figures"][kind] = _embedded(drawn, caption)
    again = f" --config {shlex.quote(f'remeasure={view.name}')}" * view.about.paired
    return section | {
        "glance": _embedded(style.save(functools.partial(glance, answer))),
        "shows_overview": is_a_sweep(view) or is_a_profile(view),
        "tables": {made.name: made for made in (make(view) for make in _TABLES)},
        "checks": [check for check in view.measured["check"].unique() if check],
        "breakdowns": losses.breakdown_sentences(view, view.measured.index[-MAX_BREAKDOWNS:]),
        "command": command + again,
    }


def _common_reason(views: list[View]) -> str:
    """Of the benchmarks that have no result, if they were all skipped alike."""
    cells = [view.cells for view in views if not view.metrics]
    reasons = {reason for own in cells for reason in own["reason"]}
    is_skipped = all((own["status"] == "skipped").all() for own in cells)
    return reasons.pop() if is_skipped and len(reasons) == 1 else ""


def write_report(summary: Summary, results: Path) -> None:
    shutil.rmtree(results / FIGURES, ignore_errors=True)
    (results / FIGURES).mkdir(parents=True)
    everything, palette = summary.tables, style.Colours()
    views = [answer.view for answer in summary.answers]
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
    templates.filters |= {"plain": terms.plain, "anchor": _anchor}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    page = templates.get_template("report.html").generate(
        summary=summary,
        sections=[
            _section(answer, palette, everything.command, results / FIGURES)
            for answer in summary.answers
        ],
        failed=tables.without_result(views, "failed"),
        skipped=tables.without_result(views, "skipped"),
        hardware=tables.table("hardware", machines, list(machines)),
        common_reason=_common_reason(views),
        verdicts=_COLOURED,
        glossary=terms.GLOSSARY,
        confidence=f"{1 - ERROR_RATE:.0%}",
        first_rows=FIRST_ROWS,
    )
    with atomic(results / REPORT) as file:
        file.writelines(part.encode(errors="replace") for part in page)
