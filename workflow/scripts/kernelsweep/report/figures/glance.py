"""The small picture beside each answer: a sweep's grid of verdicts, or else a few bars."""

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from kernelsweep.report.answers import Answered
from kernelsweep.report.figures import style
from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.overview import MARKS, is_a_sweep, titled
from kernelsweep.report.view import Bars, View

WIDTH, ROW = 3.7, 0.16  # inches
SIZE = 8  # points
MAX_ROWS, MAX_COLUMNS = 4, 4  # of a grid with numbers
_FILLS = {
    "faster": "#a8dfcc",
    "slower": "#f3bf99",
    "equivalent": "#d5e5f2",
    "inconclusive": "#eeeeee",
}


def _bars(bars: Bars) -> Figure:
    figure = Figure((WIDTH, ROW * len(bars.values) + 0.04))
    labels = style.shortened(bars.labels, 24)
    left = 0.04 + 0.0185 * max(map(len, labels))
    axes = figure.add_axes((left, 0, 1 - left - 0.19 - 0.016 * len(bars.what), 1))
    colours = [style.PALETTE[0] if marked else "#bbbbbb" for marked in bars.marked]
    drawn = axes.barh(
        range(len(labels)), [max(0, value) for value in bars.values], 0.72, color=colours
    )
    texts = [f"{format_quantity(value, bars.unit, 3)} {bars.what}" for value in bars.values]
    axes.bar_label(drawn, texts, padding=3, size=SIZE)
    for place, label in enumerate(labels):
        axes.text(
            -0.02,
            place,
            label,
            transform=axes.get_yaxis_transform(),
            ha="right",
            va="center",
            size=SIZE,
        )
    axes.set(xlim=(0, max(1e-300, *bars.values)), ylim=(len(labels) - 0.5, -0.5))
    axes.set_axis_off()
    return figure


def _grid(view: View) -> Figure:
    rows = view.headline_comparisons.reset_index().to_dict("records")
    down = {group: y for y, group in enumerate(dict.fromkeys(row["_group"] for row in rows))}
    across = {name: x for x, name in enumerate(dict.fromkeys(row["candidate"] for row in rows))}
    if len(down) > MAX_ROWS or len(across) > MAX_COLUMNS:
        return _tally([row["verdict"] for row in rows])
    figure = Figure((WIDTH, ROW * (len(down) + 1) + 0.04))
    axes = figure.add_axes((0.36, 0, 0.64, 1), xlim=(0, len(across)), ylim=(len(down), -1))
    against = "the one before" if view.is_chained else titled(view, rows[0]["baseline"])
    corner = style.short(f"against {against}", 22)
    axes.text(
        -0.02 * len(across), -0.5, corner, ha="right", va="center", size=SIZE, color="#555555"
    )
    for name, x in across.items():
        axes.text(
            x + 0.5,
            -0.5,
            style.short(titled(view, name), 34 // len(across)),
            ha="center",
            va="center",
            size=SIZE,
        )
    for row in rows:
        x, y = across[row["candidate"]], down[row["_group"]]
        axes.add_patch(Rectangle((x, y), 1, 1, facecolor=_FILLS[row["verdict"]], edgecolor="white"))
        text = f"{view.ratio(row).multiple} {MARKS[row['verdict']]}"
        axes.text(x + 0.5, y + 0.55, text, ha="center", va="center", size=SIZE)
    for row in {row["_group"]: row for row in rows}.values():
        label = style.short(view.where(row, view.group_axes), 20)
        axes.text(
            -0.02 * len(across),
            down[row["_group"]] + 0.55,
            label,
            ha="right",
            va="center",
            size=SIZE,
        )
    axes.set_axis_off()
    return figure


def _tally(verdicts: list[str]) -> Figure:
    """Too many for a grid this small: how many have each verdict."""
    counts = {name: verdicts.count(name) for name in _FILLS if name in verdicts}
    return _bars(
        Bars(list(counts), list(counts.values()), "", [name == "slower" for name in counts])
    )


def glance(answer: Answered) -> Figure | None:
    view = answer.view
    if view.about.paired and is_a_sweep(view) and view.tables["regions"].empty:
        return _grid(view)
    if len(levels := view.tables["levels"]):
        own = levels[levels["_group"] == levels["_group"].iloc[0]]
        figure = Figure((WIDTH, 4 * ROW))
        axes = figure.add_axes((0.02, 0.08, 0.96, 0.84))
        axes.plot(
            own["place"], [view.relative(level) for level in own["level"]], "o-", markersize=2.5
        )
        axes.set_axis_off()
        return figure
    return _bars(answer.bars) if answer.bars and answer.bars.values else None
