"""A benchmark's metrics: against a swept axis if it has one, else a row for each cell."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kernelsweep.analysis.tables import axis_of
from kernelsweep.model.metric import Metric
from kernelsweep.report.figures import style
from kernelsweep.report.kernels import by_kernel
from kernelsweep.report.ratios import times
from kernelsweep.report.tables import ratio_title
from kernelsweep.report.view import View

Panel = tuple[str, str, pd.DataFrame]  # title, unit, and by cell: middle, low, high


def _metric_panel(view: View, metric: Metric) -> Panel:
    has_direction = metric is view.headline and metric.better in ("lower", "higher")
    better = f", {metric.better} is better" * has_direction
    return (
        f"{style.short(view.word(metric.name), 34)}{better}",
        metric.unit,
        view.summary(metric.name),
    )


def _speedup_panel(view: View) -> Panel:
    rows = view.headline_comparisons
    ratios = [view.ratio(row) for row in rows.to_dict("records")]
    frame = pd.DataFrame(ratios, rows.index, ["middle", "low", "high"], dtype=float)
    return style.short(ratio_title(view)), "x", frame[frame["middle"].between(0, 1e300, "neither")]


def _rows(view: View, panels: list[Panel], colours: dict[str, str]) -> Figure:
    cells = view.measured.head(style.MAX_ROWS)
    figure = style.new_figure(1.0 + 0.24 * len(cells))
    places = pd.Series(range(len(cells)), cells.index)
    for axes, (title, unit, values) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True
    ):
        values = values.reindex(cells.index).dropna(subset="middle")
        for colour, own in values.groupby(
            cells[view.compare].map(colours) if view.compare else lambda _: style.PALETTE[0]
        ):
            spread = style.whiskers(own["middle"], own["low"], own["high"])
            axes.errorbar(
                own["middle"],
                places[own.index],
                xerr=spread,
                fmt="o",
                color=colour,
                markersize=5,
                capsize=2,
            )
        for cell, ratio in values["middle"].items() if unit == "x" else ():
            axes.annotate(
                times(ratio),
                (ratio, places[cell]),
                (6, 0),
                textcoords="offset points",
                va="center",
                size=7,
            )
        if unit == "x":
            axes.axvline(1, color=style.GREY, linewidth=0.8)
        style.scale(
            axes, "x", pd.Series([*values["middle"], *[1] * (unit == "x")], dtype=float), unit
        )
        axes.set_xlabel(style.short(title) if len(panels) > 2 else title[:80])
    # A long label loses its middle, so what is compared comes last.
    order = sorted(view.varying, key=lambda axis: axis in view.compared)
    labels = [view.values(cell, order) for cell in cells.to_dict("records")]
    style.label_rows(figure.axes[0], labels, len(view.measured))
    return figure


def _lines(view: View, along: str, panels: list[Panel], colours: dict[str, str]) -> Figure:
    figure = style.new_figure(3.4)
    others = [axis for axis in view.varying if axis != along]
    x = view.measured[along].astype(float).sort_values(kind="stable")
    cells = view.measured.loc[x.index]
    lines = list(cells.groupby(others, sort=False)) if others else [((), cells)]
    if len(lines) > style.MAX_LINES:  # those that have changed most, and single points last
        ratios = view.headline_comparisons["ratio"].astype(float)
        change = np.maximum(ratios, 1 / ratios).groupby(view.cells["_group"]).max()
        lines.sort(
            key=lambda line: (len(line[1]) < 2, -line[1]["_group"].map(change).fillna(0).max())
        )
    handles: dict[int, Any] = {}
    for axes, (title, unit, values) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        values = values[
            values.index.isin([c for _, own in lines[: style.MAX_LINES] for c in own.index])
        ]
        for number, (_, line) in enumerate(lines[: style.MAX_LINES]):
            colour = (
                colours[line[view.compare].iloc[0]]
                if view.compare in others
                else style.PALETTE[number]
            )
            own = values.reindex(line.index)
            spread = (
                style.whiskers(own["middle"], own["low"], own["high"]) if len(own) <= 100 else None
            )
            marker = style.MARKERS[number] if len(own) <= 100 else None
            handles.setdefault(
                number,
                axes.errorbar(
                    x[line.index],
                    own["middle"],
                    spread,
                    color=colour,
                    marker=marker,
                    markersize=4,
                    capsize=2,
                ),
            )
        if unit == "x":
            axes.axhline(1, color=style.GREY, linewidth=0.8)
        style.scale(
            axes,
            "y",
            pd.Series([*values["middle"].dropna(), *[1] * (unit == "x")], dtype=float),
            unit,
        )
        style.sweep_axis(axes, axis_of(along), x)
        axes.set_title(title[:80])
    if others:
        more = f" ({style.MAX_LINES} of {len(lines):,})" if len(lines) > style.MAX_LINES else ""
        style.legend(
            figure,
            list(handles.values()),
            (", ".join(filter(None, key)) for key, _ in lines[: style.MAX_LINES]),
            ", ".join(map(axis_of, others)) + more,
        )
    return figure


def _drawn(view: View, panels: list[Panel], colours: dict[str, str]) -> Figure | None:
    panels = [panel for panel in panels if panel[2]["middle"].notna().any()]
    if not panels:
        return None
    return _lines(view, view.swept, panels, colours) if view.swept else _rows(view, panels, colours)


def headline(view: View, colours: dict[str, str]) -> Figure | None:
    has_own_figure = view.about.paired and not view.swept  # that of the verdicts
    speedup = [] if view.compares_unequal_work or has_own_figure else [_speedup_panel(view)]
    return _drawn(view, [_metric_panel(view, view.headline), *speedup], colours)


def kernels(view: View, _: dict[str, str]) -> Figure:
    every = by_kernel(view)["seconds"]
    shown = every.head(style.MAX_LINES)
    figure = style.new_figure(1.0 + 0.24 * len(shown))
    axes = figure.subplots()
    axes.barh(range(len(shown)), shown, color=style.PALETTE[0])
    style.scale(axes, "x", None, "s")
    style.label_rows(axes, list(shown.index), len(every))
    return figure


def others(view: View, colours: dict[str, str]) -> Figure | None:
    return _drawn(
        view,
        [_metric_panel(view, metric) for metric in view.metrics[1:] if metric.plotted],
        colours,
    )
