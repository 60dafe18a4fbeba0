"""Parallel regions: efficiency against threads, a heat map of their overhead, and a timeline."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from kernelsweep.analysis.scaling import COUNTS, LOSSES, PROGRAM
from kernelsweep.analysis.tables import axis_of
from kernelsweep.report.figures import style
from kernelsweep.report.scaling import LOSS_NAMES
from kernelsweep.report.view import View

MAX_INSTANCES = 12
MAX_TIMELINES = 3


def efficiency(view: View, _colours: dict[str, str]) -> Figure | None:
    rows = view.tables["scaling"]
    rows = rows[rows["address"] == PROGRAM]
    if rows.empty:
        return None
    split = rows.dropna(subset=LOSSES[0]).tail(style.MAX_LINES)
    figure = style.new_figure(max(2.8, 1 + 0.24 * len(split)))
    axes, *beside = figure.subplots(1, 1 + bool(len(split)), squeeze=False)[0]
    apart = [axis for axis in COUNTS if axis in view.varying][:-1]  # a line varies one count
    apart = apart if rows.duplicated(["series", "workers"]).any() else []
    lines = list(rows.groupby(["series", *apart], sort=False))[: style.MAX_LINES]
    for number, (_, line) in enumerate(lines):
        label = view.label(line.iloc[0], view.series_axes + apart)
        axes.plot(
            line["workers"],
            line["efficiency_percent"],
            marker=style.MARKERS[number],
            color=style.PALETTE[number],
            label=style.short(f" {label}"),
        )
    axes.axhline(100, color=style.GREY, linewidth=0.8)
    axes.set(ylim=(0, None), title=f"efficiency of {' and '.join(rows['kind'].unique())} scaling")
    style.scale(axes, "y", None, "%")
    style.sweep_axis(axes, "threads of all ranks", rows["workers"].astype(float))
    if len(lines) > 1:
        axes.legend()
    for bars in beside:
        left, handles = 0, []
        columns = {"efficiency_percent": "efficiency"}
        columns |= {column: name for column, name in LOSS_NAMES.items() if split[column].any()}
        for colour, column in zip(("#dddddd", *style.PALETTE[1:]), columns, strict=False):
            width = split[column].astype(float).clip(lower=0).to_numpy()
            handles.append(bars.barh(range(len(split)), width, left=left, color=colour))
            left = left + width
        style.scale(bars, "x", None, "%")
        bars.set_title("where the time goes")
        style.label_rows(bars, [view.values(row) for row in split.to_dict("records")], len(split))
        style.legend(figure, handles, columns.values())
    return figure


def _names(regions: pd.DataFrame) -> pd.Series:
    """By source line where there is one, since each build gives a region another address."""
    named = regions["region"].str.replace(r"\(.*", "", regex=True) + ", " + regions["location"]
    return named.mask(regions["location"].str.startswith("unknown"), regions["address"])


def heat_map(view: View, _colours: dict[str, str]) -> Figure | None:
    rows = view.tables["regions"]
    if rows.empty:
        return None
    rows = rows.sort_values("wall_s", ascending=False).assign(address=_names)
    for_ranks = rows["rank_wait_s"].astype(float).fillna(0)
    of_ranks = (for_ranks / (rows["wall_s"] + for_ranks)).fillna(0)
    rows["waiting"] = rows["overhead_percent"] * (1 - of_ranks) + 100 * of_ranks
    grid = rows.groupby(["address", "_cell"], sort=False)["waiting"].max().unstack().astype(float)
    grid = grid.reindex(rows["address"].unique()).sort_index(axis=1).iloc[: style.MAX_ROWS, :16]
    figure = style.new_figure(1.3 + 0.3 * len(grid))
    axes = figure.subplots()
    most = max(10, grid.max().max())
    mesh = axes.pcolormesh(
        [x - 0.5 for x in range(grid.shape[1] + 1)],
        [y - 0.5 for y in range(len(grid) + 1)],
        grid,
        cmap="Blues",
        vmin=0,
        vmax=most,
    )
    for y, row in enumerate(grid.to_numpy()):
        for x, value in enumerate(row):
            axes.text(
                x,
                y,
                "" if value != value else f"{value:.1f}",
                ha="center",
                va="center",
                size=8,
                color="white" if value > 0.6 * most else "black",
            )
    style.label_rows(axes, list(grid.index), rows["address"].nunique())
    labels = [style.short(", ".join(view.cells.loc[cell, view.varying])) for cell in grid.columns]
    slanted = sum(map(len, labels)) > 70
    axes.set_xticks(
        range(len(labels)), labels, rotation=25 * slanted, ha="right" if slanted else "center"
    )
    axes.set_xlabel(style.short(", ".join(map(axis_of, view.varying))))
    figure.colorbar(mesh, label="waiting (%)", aspect=10)
    return figure


def timeline(view: View, _colours: dict[str, str]) -> Figure | None:
    rows = view.tables["timeline"]
    if rows.empty:
        return None
    threads = rows.groupby("_cell")["thread"].max()
    cells = threads[threads == threads.max()].index[:MAX_TIMELINES]
    rows = rows[rows["_cell"].isin(cells) & (rows["instance"] < MAX_INSTANCES)]
    regions = view.tables["regions"].drop_duplicates("address")
    rows = rows.assign(
        address=rows["address"].replace(dict(zip(regions["address"], _names(regions), strict=True)))
    )
    colours = {
        address: style.PALETTE[i % len(style.PALETTE)]
        for i, address in enumerate(rows["address"].unique())
    }
    figure = style.new_figure(
        max(len(cells) * (0.8 + min(2.5, 0.2 * (threads.max() + 1))), 0.4 + 0.2 * len(colours))
    )
    for axes, (cell, own) in zip(
        figure.subplots(len(cells), squeeze=False)[:, 0], rows.groupby("_cell"), strict=True
    ):
        axes.barh(own["thread"], own["joined_s"] - own["end_s"], left=own["end_s"], color="#dddddd")
        axes.barh(
            own["thread"],
            own["end_s"] - own["start_s"],
            left=own["start_s"],
            color=own["address"].map(colours),
        )
        style.scale(axes, "x", None, "s")
        axes.yaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        axes.set(
            xlim=(0, None), ylabel="thread", title=style.short(view.label(view.cells.loc[cell]))
        )
    handles = [Patch(color=colour) for colour in (*colours.values(), "#dddddd")]
    style.legend(
        figure,
        handles,
        [*colours, "waiting at the end"],
    )
    return figure
