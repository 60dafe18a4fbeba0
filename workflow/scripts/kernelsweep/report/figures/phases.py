"""Where each cell's time goes, as a stacked bar."""

import numpy as np
from matplotlib.figure import Figure

from kernelsweep.report.figures import style
from kernelsweep.report.view import View

_REMAINDER, _SMALLER = "remainder", "smaller stages"


def breakdown(view: View, _colours: dict[str, str]) -> Figure | None:
    rows = view.tables["phases"]
    rows = rows[rows["kind"].isin(("stage", "remainder"))]
    if len(view.tables["regions"]) and len(view.tables["scaling"]):  # whose figure divides the time
        return None
    if rows.empty or rows.loc[rows["seconds"] != 0, "phase"].nunique() < 2:
        return None
    stages = rows[rows["kind"] == "stage"].groupby("phase", sort=False)["share_percent"].max()
    named = stages[stages > 0].nlargest(len(style.PALETTE) - 1).index
    names = (
        rows["phase"]
        .where(rows["phase"].isin(named), _SMALLER)
        .where(rows["kind"] == "stage", _REMAINDER)
    )
    seconds = (
        rows.groupby([rows["_cell"], names])["seconds"].sum().unstack(fill_value=0).clip(lower=0)
    )
    order = [
        name
        for name in (*stages.index, _SMALLER, _REMAINDER)
        if name in seconds and seconds[name].any()
    ]
    # Of a long sweep, the end says the most.
    shown = seconds.tail(style.MAX_ROWS) if view.swept else seconds.head(style.MAX_ROWS)
    totals = shown.sum(axis=1)
    as_shares = totals.max() > 20 * totals.min()  # or the short bars could not be seen
    widths = 100 * shown.div(totals, axis=0) if as_shares else shown
    figure = style.new_figure(max(0.9 + 0.26 * len(shown), 0.4 + 0.2 * len(order)))
    axes, left, handles = figure.subplots(), np.zeros(len(shown)), []
    for number, name in enumerate(order):
        colour = {_REMAINDER: "#dddddd", _SMALLER: style.GREY}.get(name) or style.PALETTE[number]
        handles.append(
            axes.barh(
                range(len(shown)),
                widths[name],
                left=left,
                color=colour,
                edgecolor="white",
                linewidth=0.4,
            )
        )
        left += widths[name].to_numpy()
    style.scale(axes, "x", None, "%" if as_shares else "s")
    axes.set_xlabel("share of the time" if as_shares else "time")
    style.label_rows(axes, [view.values(view.cells.loc[cell]) for cell in shown.index], len(shown))
    style.legend(figure, handles, map(view.word, order))
    return figure
