"""`find: best`: the leading cells, a heat map of the two axes that matter most, and how much each does."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from kernelsweep.analysis.tables import axis_of
from kernelsweep.report.figures import style
from kernelsweep.report.races import importance
from kernelsweep.report.ratios import times
from kernelsweep.report.tables import ratio_title
from kernelsweep.report.view import View

MAX_LEADERS = 12
MAX_MAPS = 4  # one for each group
MAX_NUMBERED = 14  # squares along a side


def leaders(view: View, _colours: dict[str, str]) -> Figure | None:
    every = view.tables["best"]
    if every.empty:
        return None
    each = max(3, MAX_LEADERS // every["_group"].nunique())
    rows = every[every["rank"] <= each].head(style.MAX_ROWS).reset_index()
    rows[["ratio", "low", "high"]] = list(map(view.of_the_headline, rows.to_dict("records")))
    figure = style.new_figure(1.0 + 0.24 * len(rows))
    axes = figure.subplots()
    ratios = rows["ratio"].astype(float)
    low, high = (rows[end].clip(ratios.min() / 1.5, ratios.max() * 1.5) for end in ("low", "high"))
    for tied, own in rows.groupby("tied"):
        spread = style.whiskers(own["ratio"], low[own.index], high[own.index])
        colour = style.PALETTE[0] if tied else style.GREY
        axes.errorbar(own["ratio"], own.index, xerr=spread, fmt="o", color=colour, capsize=2)
    axes.axvline(1, color=style.GREY, linewidth=0.8)
    style.scale(axes, "x", ratios, "x")
    axes.set_xlabel(style.short(ratio_title(view)))
    style.label_rows(axes, [view.values(row) for row in rows.to_dict("records")], len(every))
    return figure


def _heat_map(axes: Any, view: View, ranked: pd.DataFrame, shown: list[str]) -> None:
    cells = view.cells[view.cells["_group"] == ranked["_group"].iloc[0]]
    across, down = shown
    grid = (
        ranked.groupby([down, across])["ratio"].first().astype(float).unstack()
    )  # the best of each
    grid = grid.reindex(index=cells[down].unique(), columns=cells[across].unique())
    behind = np.maximum(grid, 1 / grid).to_numpy()
    norm = LogNorm(1, max(1.1, np.nanmax(behind)))
    axes.imshow(behind, cmap="viridis_r", norm=norm, aspect="auto", interpolation="nearest")
    for (y, x), ratio in np.ndenumerate(grid.to_numpy() if max(grid.shape) <= MAX_NUMBERED else []):
        if ratio > 0:
            colour = "white" if norm(behind[y, x]) > 0.5 else "black"
            text = times(view.relative(ratio))
            axes.text(x, y, text, ha="center", va="center", size=7, color=colour)
    for ticks, values in ((axes.set_xticks, grid.columns), (axes.set_yticks, grid.index)):
        step = 1 + len(values) // 20
        ticks(range(0, len(values), step), [style.short(str(value)) for value in values[::step]])
    if sum(len(str(value)) for value in grid.columns) > 50:
        axes.tick_params("x", labelrotation=30, labelrotation_mode="xtick")
    axes.set(xlabel=style.short(axis_of(across)), ylabel=style.short(axis_of(down)))
    where = style.short(view.label(cells.iloc[0], view.group_axes))
    others = ", with the other axes at their best" * (len(view.compared) > 2)
    title = f"{style.short(ratio_title(view))}{others}"
    axes.set_title(f"{where}: {title}" if where else title)


def landscape(view: View, _colours: dict[str, str]) -> Figure | None:
    groups = [ranked for _, ranked in view.tables["best"].groupby("_group")][:MAX_MAPS]
    if not groups or len(view.compared) < 2:
        return None
    figure = style.new_figure(2.8 * len(groups))
    panels = figure.subplots(len(groups), 2, width_ratios=[3, 1], squeeze=False)
    for (left, right), ranked in zip(panels, groups, strict=True):
        shares = importance(view, ranked)
        _heat_map(left, view, ranked, list(shares.index[:2]))
        right.barh(range(len(shares)), 100 * shares, 0.5, color=style.PALETTE[0])
        style.label_rows(right, list(map(axis_of, shares.index)), len(shares))
        style.scale(right, "x", None, "%")
        right.set(title="share of the differences", xlim=(0, 100))
    return figure
