"""Two sets of logs with many cells in common, in sentences."""

import statistics
from typing import Any

from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.ratios import is_speed, times
from kernelsweep.report.view import View
from kernelsweep.wording import count

_NOTABLE = 0.97
_SHOWN = 3  # at each end


def _side(row: Any, side: str) -> str:
    median, low, high = (
        format_quantity(row[side + end], row["unit"]) for end in ("", "_min", "_max")
    )
    return f"{median} ({low} to {high} in {row[f'{side}_runs']} runs)" if low else median


def _good(view: View) -> str:
    return "fast" if is_speed(view.headline.unit, view.headline.better) else "good"


def _change(word: str, row: Any, view: View) -> str:
    return (
        f"{word} at {view.label(row, view.group_axes)}: {times(row['speedup'])} as {_good(view)},"
        f" {view.word(row['metric'])} from {_side(row, 'before')} to {_side(row, 'after')}."
    )


def _beside_the_headline(view: View) -> list[str]:
    """The largest loss in another rate that the headline does not show, as in a transfer."""
    rows = view.tables["comparisons"]
    rows = rows[(rows["better"] == "higher") & (rows["metric"] != view.headline.name)]
    headline = {row["_cell"]: row["speedup"] for row in view.tables["ranking"].to_dict("records")}
    rows = rows[rows["ratio"] < _NOTABLE * rows["_cell"].map(headline).clip(upper=1)]
    return [
        f"Loss at {view.label(row, view.group_axes)}: {times(row['ratio'])} in {view.word(row['metric'])}."
        for row in rows.sort_values("ratio").head(1).to_dict("records")
    ]


def _alone(view: View) -> list[str]:
    alone = view.measured[~view.measured["_group"].isin(view.tables["ranking"]["_group"])]
    return [
        f"{count(len(alone), 'cell')} without a counterpart, such as {view.label(cell)}."
        for cell in alone.head(1).to_dict("records")
    ]


def two_sets(view: View) -> list[str]:
    """Empty unless the compared axis has two values, and there are several cells to rank."""
    rows = view.tables["ranking"].to_dict("records")
    pairs = {(row["baseline"], row["candidate"]) for row in rows}
    if len(rows) <= _SHOWN or len(pairs) > 1:
        return []
    ((baseline, candidate),) = pairs
    losses, gains = [r for r in rows if r["speedup"] < 1], [r for r in rows if r["speedup"] > 1]
    mean = times(statistics.geometric_mean(row["speedup"] for row in rows))
    worst = (
        f"; at worst {times(losses[0]['speedup'])}, at {view.where(losses[0])}" if losses else ""
    )
    return [
        f"{candidate} against {baseline}, in {count(len(rows), 'common cell')} (unpaired runs): slower in"
        f" {len(losses):,}, faster in {len(gains):,}, and {mean} as {_good(view)} in the geometric mean{worst}.",
        *(_change("Loss", row, view) for row in losses[:_SHOWN]),
        *(_change("Gain", row, view) for row in gains[::-1][:_SHOWN]),
        *_beside_the_headline(view),
        *_alone(view),
        "ranking.csv lists them all.",
    ]
