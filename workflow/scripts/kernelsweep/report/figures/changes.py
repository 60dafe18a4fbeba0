"""`find: changes`: the headline along the ordered axis, with each change named."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kernelsweep.analysis.tables import axis_of
from kernelsweep.report.changes import MAX_CHANGES, histories
from kernelsweep.report.figures import style
from kernelsweep.report.tables import ratio_title
from kernelsweep.report.view import View

MAX_PANELS = 4
_COLOURS = {"slower": style.PALETTE[4], "faster": style.PALETTE[2]}


def _panel(axes: Axes, view: View, cells: pd.DataFrame) -> None:
    values = list(dict.fromkeys(cells[view.compare]))
    place = {value: number for number, value in enumerate(values)}
    levels, found = (view.tables[name] for name in ("levels", "changes"))
    heights: dict[str, float] = {}
    # Each stretch goes on from the last cell of the one before.
    for _, own in levels[levels["_cell"].isin(cells.index)].groupby("_group"):
        start = next(reversed(heights.values()), 1)
        heights |= dict(zip(own[view.compare], start * own["level"], strict=True))
    heights = {value: view.relative(level) for value, level in heights.items()}
    axes.plot(
        [place[value] for value in heights],
        [*heights.values()],
        "o-",
        color=style.GREY,
        markersize=4,
    )
    failed = [place[value] for value in cells.loc[cells["status"] == "failed", view.compare]]
    marks = axes.plot(failed, [0.02] * len(failed), "kx", transform=axes.get_xaxis_transform())
    handles, labels = marks * bool(failed), ["did not build or run"] * bool(failed)
    changes = found[found["_cell"].isin(cells.index)].head(MAX_CHANGES).to_dict("records")
    for number, row in enumerate(changes, 1):
        ends = (row["previous"], row["commit"])
        x, y = [place[end] for end in ends], [heights[end] for end in ends]
        line = "-" if row["kind"] == "step" else "--"
        handles += axes.plot(x, y, line, color=_COLOURS[row["verdict"]], linewidth=2.5)
        axes.annotate(
            str(number), (sum(x) / 2, sum(y) / 2), (7, 0), textcoords="offset points", va="center"
        )
        name = f"{row['commit']:.12} {view.about.subjects.get(row['commit'], '')}"
        labels.append(f"{number}: {view.of_the_headline(row).multiple} {style.short(name)}")
    if handles:
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
    ticks = range(0, len(values), 1 + len(values) // 6)
    axes.set_xticks(
        ticks, [style.short(values[i][: 7 if view.about.subjects else None]) for i in ticks]
    )
    axes.set_xlabel(
        f"{style.short(axis_of(view.compared[0]))}, in order; a point is one that was tried"
    )
    style.scale(axes, "y", pd.Series(heights, dtype=float), "x")
    title = style.short(ratio_title(view))
    axes.set_title(
        " ".join([style.short(view.label(cells.iloc[0], view.group_axes)), title]).strip()
    )


def steps(view: View, _colours: dict[str, str]) -> Figure | None:
    if view.tables["levels"].empty:
        return None
    series = histories(view)[:MAX_PANELS]
    figure = style.new_figure(3 * len(series))
    for axes, cells in zip(figure.subplots(len(series), squeeze=False)[:, 0], series, strict=True):
        _panel(axes, view, cells)
    return figure
