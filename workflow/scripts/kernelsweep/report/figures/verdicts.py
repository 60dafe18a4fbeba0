"""Each verdict's interval, over the rounds' own ratios."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kernelsweep.report.figures import style
from kernelsweep.report.tables import ratio_title
from kernelsweep.report.view import View

MAX_POINTS = 300  # in a row: the first rounds


def intervals(view: View, colours: dict[str, str]) -> Figure | None:
    every = view.headline_comparisons
    every = every[every["paired"] & every["ratio"].between(0, np.inf, "neither")]
    if every.empty or view.swept or view.compares_unequal_work:  # a sweep has them as lines
        return None
    rows, samples = every.head(style.MAX_ROWS), view.headline_samples
    figure = style.new_figure(1.0 + 0.3 * len(rows))
    axes, jitter = figure.subplots(), np.random.default_rng(1)
    axes.axvspan(1 - view.about.margin, 1 + view.about.margin, color="#dddddd", linewidth=0)
    axes.axvline(1, color=style.GREY, linewidth=0.8)
    labels, shown = [], [1.0]
    for place, (cell, row) in enumerate(rows.to_dict("index").items()):
        baseline, ratio = view.baseline_of(row), view.ratio(row)
        own, base = (samples.get_group(one).to_numpy()[: row["rounds"]] for one in (cell, baseline))
        both = (base > 0) & (own > 0)
        ratios = np.array([view.relative(one) for one in (own[both] / base[both])[:MAX_POINTS]])
        colour = colours[row["candidate"]]
        axes.scatter(
            ratios,
            place + jitter.uniform(-0.25, 0.25, len(ratios)),
            7,
            colour,
            alpha=0.35,
            linewidths=0,
        )
        axes.plot(
            [ratio.low, min(ratio.high, 10 * ratios.max(initial=1))],
            [place] * 2,
            color=colour,
            linewidth=2.5,
            solid_capstyle="butt",
        )
        axes.plot(ratio.middle, place, "o", color=colour, markeredgecolor="white")
        axes.annotate(
            row["verdict"], (1.01, place), xycoords=axes.get_yaxis_transform(), va="center"
        )
        labels.append(view.values(view.cells.loc[cell]))
        shown += list(ratios)
    style.scale(axes, "x", pd.Series(shown), "x")
    axes.set_xlabel(style.short(ratio_title(view)))
    style.label_rows(axes, labels, len(every))
    return figure
