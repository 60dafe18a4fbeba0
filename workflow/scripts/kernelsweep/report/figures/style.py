"""What all figures share: colours, scales, labels, and how they are saved."""

import io
import itertools
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from kernelsweep.report.numbers import format_quantity
from kernelsweep.wording import printable

# Okabe and Ito's palette, then Tol's muted one: any common colour blindness tells them apart.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000",
    "#999933", "#882255", "#332288", "#44AA99", "#AA4499",
)  # fmt: skip
GREY = "#999999"
MARKERS = "os^DvPX*<>ph"
WIDTH = 9.5  # inches
MAX_ROWS = 40
MAX_LINES = 12
_MAX_LABEL = 44  # characters
_CONTEXT = 2  # words and marks that stay around the part in which labels differ
_STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's label is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "kernelsweep",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.fontsize": 8,
    "legend.frameon": False,
}


class Colours:
    """One colour per variant throughout the report, and different ones within a benchmark."""

    def __init__(self) -> None:
        self._of: dict[str, str] = {}

    def assign(self, variants: Iterable[str]) -> dict[str, str]:
        names = list(dict.fromkeys(variants))
        taken = dict.fromkeys(PALETTE, 0)
        for name in sorted(names, key=lambda name: name not in self._of):
            taken[self._of.setdefault(name, min(PALETTE, key=taken.__getitem__))] += 1
        return {name: self._of[name] for name in names}


class Drawn(NamedTuple):
    svg: bytes
    cut: list[str]  # the labels that it shows shortened, in full


_cut: list[str] = []  # since the last figure was begun


def short(label: str, most: int = _MAX_LABEL) -> str:
    label = printable(label)  # SVG cannot hold control codes
    if len(label) <= most:
        return label
    _cut.extend([label.strip()] * ("…" not in label))
    return f"{label[: (most - 1) // 2]}…{label[-(most // 2) :]}"


def _in_common(lists: list[list[str]]) -> int:
    """How many items all begin with."""
    columns = zip(*lists, strict=False)
    return len(list(itertools.takewhile(lambda items: len(set(items)) == 1, columns)))


def shortened(labels: list[str], most: int = _MAX_LABEL) -> list[str]:
    """If some are too long, the words that all begin and end with go first, as they tell none apart.

    Those that still come out alike are numbered.
    """
    if len(set(labels)) > 1 and max(map(len, labels)) > most:
        _cut.extend(map(printable, labels))
        words = [re.findall(r"[^\W_]+|.", label, re.DOTALL) for label in labels]
        first = max(0, _in_common(words) - _CONTEXT)
        last = max(0, _in_common([own[first + _CONTEXT :][::-1] for own in words]) - _CONTEXT)
        cores = ("".join(own[first : len(own) - last]) for own in words)
        labels = ["…" * bool(first) + core + "…" * bool(last) for core in cores]
    shown, spelt = [short(label, most) for label in labels], defaultdict[str, list[str]](list)
    for label, text in dict(zip(labels, shown, strict=True)).items():
        spelt[text].append(label)
    return [
        text + f" ({spelt[text].index(label) + 1})" * (len(spelt[text]) > 1)
        for label, text in zip(labels, shown, strict=True)
    ]


def new_figure(height: float) -> Figure:
    return Figure((WIDTH, height), layout="constrained")


def label_rows(axes: Axes, labels: list[str], total: int) -> None:
    axes.set_yticks(range(len(labels)), shortened(labels))
    axes.set_ylim(len(labels) - 0.4, -0.7)
    if len(labels) < total:
        axes.figure.suptitle(f"The first {len(labels)} of {total:,}", size=9)


def legend(figure: Figure, handles: list[Any], labels: Iterable[str], title: str = "") -> None:
    figure.legend(
        handles,
        shortened(list(labels)),
        loc="outside right upper",
        title=short(title),
        title_fontsize=8,
    )


def scale(axes: Axes, direction: Literal["x", "y"], values: pd.Series | None, unit: str) -> None:
    """Logarithmic when values are given and span a wide range. Ticks carry the unit."""
    axis = getattr(axes, f"{direction}axis")
    if values is not None and values.min() > 0 and values.max() > 20 * values.min():
        axes.set(**{f"{direction}scale": "log"})
        axis.set_major_locator(
            LogLocator(subs=(1, 3) if values.max() < 300 * values.min() else (1,))
        )
        axis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis=direction, nbins=5)
    axis.set_major_formatter(FuncFormatter(lambda value, _: format_quantity(value, unit)))
    axis.grid(True)


def sweep_axis(axes: Axes, name: str, values: pd.Series) -> None:
    axes.set_xlabel(short(name))
    if values.min() > 0 and values.max() > 30 * values.min():
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    if values.nunique() <= 12:
        axes.set_xticks(values.unique())


def whiskers(middle: pd.Series, low: pd.Series, high: pd.Series) -> list[pd.Series]:
    return [(middle - low).clip(lower=0), (high - middle).clip(lower=0).replace(math.inf, math.nan)]


def _crowded(labels: list[Text]) -> list[Text]:
    """Those that run into the last one that stays."""
    found, last = [], None
    for label in (one for one in labels if one.get_text() and not one.get_rotation()):
        box = label.get_window_extent()
        if last and box.padded(2, -1).overlaps(last):
            found.append(label)
        else:
            last = box
    return found


def _lay_out(figure: Figure) -> None:
    """Once, for both formats. Of a scale's labels that would overprint, only some stay."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for axis in itertools.chain(*((axes.xaxis, axes.yaxis) for axes in figure.axes)):
        for label in _crowded(axis.get_ticklabels()):
            label.set_visible(False)


def save(draw: Callable[[], Figure | None], stem: Path | None = None) -> Drawn | None:
    """With a `stem`, it is also written as SVG and PDF. `draw` gives None if there is nothing to show."""
    _cut.clear()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # in the page, the browser draws the text
        if (figure := draw()) is None:
            return None
        if stem:
            _lay_out(figure)
            figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    if stem:
        Path(f"{stem}.svg").write_bytes(svg.getvalue())
    return Drawn(svg.getvalue(), list(dict.fromkeys(_cut)))
