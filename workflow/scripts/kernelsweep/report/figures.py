"""A benchmark's figure: the headline metric, and beside it the speed-up over the baseline."""

import io
import itertools
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from kernelsweep.report.findings import speedup
from kernelsweep.report.numbers import format_quantity, format_ratio
from kernelsweep.report.view import View

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#999933")
MARKERS = "os^DvPX*<"
MAX_ROWS = 40
MAX_LINES = 12
MAX_LABEL = 48  # characters
STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's label is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "kernelsweep",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e4e4",
    "axes.axisbelow": True,
}


class Colours:
    """One colour per variant throughout the report, and different ones within a benchmark."""

    def __init__(self) -> None:
        self._of: dict[str, str] = {}

    def assign(self, variants: Iterable[str]) -> dict[str, str]:
        names = list(dict.fromkeys(variants))
        for name in names:
            if name not in self._of:
                taken = [self._of[other] for other in names if other in self._of]
                self._of[name] = min(PALETTE, key=taken.count)
        return {name: self._of[name] for name in names}


def _short(label: str) -> str:
    label = "".join(c if c.isprintable() else " " for c in label)  # SVG cannot hold control codes
    return label if len(label) <= MAX_LABEL else f"{label[:23]}…{label[-24:]}"


def _scale(axes: Axes, direction: Literal["x", "y"], values: pd.Series, unit: str | None) -> None:
    """Logarithmic when the values span a wide range. A unit of None is for ratios."""
    axis = getattr(axes, f"{direction}axis")
    if values.min() > 0 and values.max() > 20 * values.min():
        axes.set(**{f"{direction}scale": "log"})
        axis.set_major_locator(
            LogLocator(subs=(1, 3) if values.max() < 300 * values.min() else (1,))
        )
        axis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis=direction, nbins=5)
    axis.set_major_formatter(
        FuncFormatter(
            lambda value, _: f"{value:g}" if unit is None else format_quantity(value, unit)
        )
    )
    axis.grid(True)


def _titles(view: View) -> tuple[str, str]:
    better = f", {view.headline.better} is better" if view.headline.better else ""
    return (
        f"{view.headline.name}: median and range{better}",
        "speed-up over the baseline, with its interval",
    )


def _whiskers(middle: pd.Series, low: pd.Series, high: pd.Series) -> list[pd.Series]:
    return [(middle - low).clip(lower=0), (high - middle).clip(lower=0).replace(math.inf, math.nan)]


def _points(view: View) -> pd.DataFrame:
    points = view.measured[view.varying].copy()
    points["_median"] = view.medians[view.headline.name]
    points[["_min", "_max"]] = view.spread
    rows = view.headline_comparisons
    ratios = [speedup(row, view) for row in rows.to_dict("records")]
    return points.join(pd.DataFrame(ratios, rows.index, ["_ratio", "_low", "_high"], dtype=float))


def _rows(view: View, points: pd.DataFrame, colours: dict[str, str], panels: int) -> Figure:
    shown = points.head(MAX_ROWS)
    figure = Figure((9.5, 1.1 + 0.24 * len(shown)), layout="constrained")
    axes = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    for place in range(len(shown)):
        row = shown.iloc[place : place + 1]
        colour = colours[row[view.compare].iloc[0]] if view.compare else PALETTE[0]
        style: Any = {"fmt": "o", "color": colour, "markersize": 5, "capsize": 2}
        spread = _whiskers(row["_median"], row["_min"], row["_max"])
        axes[0].errorbar(row["_median"], [place], xerr=spread, **style)
        if pd.notna(ratio := row["_ratio"].iloc[0]):
            interval = _whiskers(row["_ratio"], row["_low"], row["_high"])
            axes[1].errorbar(row["_ratio"], [place], xerr=interval, **style)
            beside = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center", "size": 7}
            axes[1].annotate(format_ratio(ratio), (ratio, place), **beside)
    labels = [_short(", ".join(row[view.varying]) or view.name) for _, row in shown.iterrows()]
    axes[0].set_yticks(range(len(shown)), labels)
    axes[0].set_ylim(len(shown) - 0.4, -0.9)
    axes[0].set_ylabel(_short(", ".join(view.varying)) if len(shown) > 5 else "")
    _scale(axes[0], "x", shown["_median"], view.headline.unit)
    if panels > 1:
        axes[1].axvline(1, color="#666666", linewidth=0.8)
        _scale(axes[1], "x", pd.Series([1, *shown["_ratio"].dropna()]), None)
    for panel, title in zip(axes, _titles(view), strict=False):
        panel.set_xlabel(title)
    if len(shown) < len(points):
        figure.suptitle(f"The first {len(shown)} of {len(points):,} cells", size=9)
    return figure


def _lines(
    view: View, points: pd.DataFrame, along: str, colours: dict[str, str], panels: int
) -> Figure:
    figure = Figure((9.5, 3.6), layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False)[0]
    others = [axis for axis in view.varying if axis != along]
    points = points.assign(_x=points[along].astype(float)).sort_values("_x", kind="stable")
    lines = list(points.groupby(others, sort=False)) if others else [((), points)]
    handles: list[Any] = []
    for number, (_, line) in enumerate(lines[:MAX_LINES]):
        by_variant = view.compare in others
        colour = (
            colours[line[view.compare].iloc[0]] if by_variant else PALETTE[number % len(PALETTE)]
        )
        style: Any = {
            "marker": MARKERS[number % len(MARKERS)],
            "color": colour,
            "markersize": 4,
            "capsize": 2,
        }
        spread = _whiskers(line["_median"], line["_min"], line["_max"])
        handles.append(axes[0].errorbar(line["_x"], line["_median"], yerr=spread, **style))
        if panels > 1:
            interval = _whiskers(line["_ratio"], line["_low"], line["_high"])
            axes[1].errorbar(line["_x"], line["_ratio"], yerr=interval, **style)
    _scale(axes[0], "y", points["_median"], view.headline.unit)
    if panels > 1:
        axes[1].axhline(1, color="#666666", linewidth=0.8)
        _scale(axes[1], "y", pd.Series([1, *points["_ratio"].dropna()]), None)
    for panel, title in zip(axes, _titles(view), strict=False):
        panel.set_title(title, size=9)
        panel.set_xlabel(along)
        if points["_x"].min() > 0 and points["_x"].max() > 50 * points["_x"].min():
            panel.set_xscale("log")
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter(NullFormatter())
        if points["_x"].nunique() <= 12:
            panel.set_xticks(points["_x"].unique())
    if others:
        labels = [_short(", ".join(key)) for key, _ in lines[:MAX_LINES]]
        more = f"\n({MAX_LINES} of {len(lines):,})" if len(lines) > MAX_LINES else ""
        figure.legend(handles, labels, loc="outside right upper", title=", ".join(others) + more)
    return figure


def _swept_axis(view: View, points: pd.DataFrame) -> str | None:
    """The numeric axis with the most values, if it has enough for a line."""
    numeric = [a for a in view.varying if points[a].str.fullmatch(r"-?\d+(\.\d+)?([eE]\d+)?").all()]
    longest = max(numeric, key=lambda axis: points[axis].nunique(), default=None)
    return longest if longest and points[longest].nunique() >= 3 else None


def _svg(draw: Callable[[], Figure]) -> bytes:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
        svg = io.BytesIO()
        draw().savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def benchmark_svg(view: View, palette: Colours) -> bytes:
    points = _points(view)
    colours = palette.assign(points[view.compare]) if view.compare else {}
    panels = 2 if points["_ratio"].notna().any() else 1
    if along := _swept_axis(view, points):
        return _svg(lambda: _lines(view, points, along, colours, panels))
    return _svg(lambda: _rows(view, points, colours, panels))


def hardware_name(row: Any) -> str:
    return " + ".join(filter(None, (row["cpu"], row["gpu"])))


def _history(view: View) -> Figure:
    rows = view.tables["history"]
    rows = rows.assign(_time=pd.to_datetime(rows["started"], format="ISO8601"))
    figure = Figure((9.5, 3), layout="constrained")
    axes = figure.subplots()
    several = len(rows[["cpu", "gpu"]].drop_duplicates()) > 1
    handles: list[Any] = []
    labels = []
    for number, (_, line) in enumerate(
        itertools.islice(rows.groupby(["_cell", "cpu", "gpu"]), MAX_LINES)
    ):
        style: Any = {
            "marker": MARKERS[number % len(MARKERS)],
            "color": PALETTE[number % len(PALETTE)],
            "markersize": 4,
        }
        spread = _whiskers(line["median"], line["min"], line["max"])
        handles.append(
            axes.errorbar(line["_time"], line["median"], yerr=spread, capsize=2, **style)
        )
        first = line.iloc[0]
        labels.append(
            _short(", ".join(first[view.varying]) or view.name)
            + f"\n{_short(hardware_name(first))}" * several
        )
    _scale(axes, "y", rows["median"], rows["unit"].iloc[0])
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set(xlabel="start of the attempt (UTC)", ylabel=f"{rows['metric'].iloc[0]}, unpaired")
    figure.legend(handles, labels, loc="outside right upper", fontsize=8)
    return figure


def history_svg(view: View) -> bytes:
    return _svg(lambda: _history(view))
