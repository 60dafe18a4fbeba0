"""The headline over earlier attempts, with a line for each cell and hardware."""

import itertools
from typing import Any

import pandas as pd
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from kernelsweep.report.figures import style
from kernelsweep.report.view import View, hardware_name


def trend(view: View, colours: dict[str, str]) -> Figure | None:
    rows = view.tables["history"]
    if rows.empty:
        return None
    figure = style.new_figure(3)
    axes = figure.subplots()
    several = len(rows[["cpu", "gpu"]].drop_duplicates()) > 1
    handles, labels = [], []
    for number, (_, line) in enumerate(
        itertools.islice(rows.groupby(["_cell", "cpu", "gpu"]), style.MAX_LINES)
    ):
        first = line.iloc[0]
        look: Any = {
            "marker": style.MARKERS[number],
            "color": colours.get(first.get(view.compare), style.PALETTE[number]),
        }
        spread = style.whiskers(line["median"], line["min"], line["max"])
        handles.append(
            axes.errorbar(
                pd.to_datetime(line["started"], format="ISO8601"),
                line["median"],
                spread,
                markersize=4,
                capsize=2,
                **look,
            )
        )
        labels.append(view.values(first) + f", {hardware_name(first)}" * several)
    style.scale(axes, "y", rows["median"], rows["unit"].iloc[0])
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set(
        xlabel="start of the attempt (UTC)",
        ylabel=style.short(view.word(rows["metric"].iloc[0])),
    )
    style.legend(figure, handles, labels)
    return figure
