"""Each cell's operations per second over its operations per byte, under the roof of its backend."""

import numpy as np
from matplotlib.figure import Figure

from kernelsweep.report.figures import style
from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.roofline import against_the_roof
from kernelsweep.report.view import View


def chart(view: View, _colours: dict[str, str]) -> Figure | None:
    rows = against_the_roof(view).dropna()
    if rows.empty:
        return None
    figure = style.new_figure(3.6)
    axes, handles, labels = figure.subplots(), [], []
    intensities, ridges = (rows[f"{r}operations"] / rows[f"{r}bandwidth"] for r in ("", "roof_"))
    across = np.geomspace(min(*intensities, *ridges) / 4, max(*intensities, *ridges) * 4, 200)
    machines = rows.groupby([view.cells["backend"], view.cells["threads"]], sort=False)
    for colour, marker, ((backend, threads), own) in zip(
        style.PALETTE, style.MARKERS, machines, strict=False
    ):
        roof = np.minimum(across * own["roof_bandwidth"].max(), own["roof_operations"].max())
        axes.plot(across, roof, color=colour, linewidth=1)
        handles += axes.plot(intensities[own.index], own["operations"], marker, color=colour)
        labels.append(backend if backend == "cuda" else f"{backend}, threads={threads}")
    axes.set(xscale="log", yscale="log", xlabel="operations per byte", ylabel="operations")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(lambda value, _: format_quantity(value, "1/s"))
    axes.grid(True)
    style.legend(figure, handles, labels)
    return figure
