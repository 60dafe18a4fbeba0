"""Two sets of logs with many cells in common, in sentences."""

import statistics
from typing import Any

from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.ratios import is_speed, times
from kernelsweep.report.view import View
from kernelsweep.wording import count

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


def two_sets(view: View) -> list[str]:
    """Empty unless the compared axis has two values, and there are several cells to rank."""
    rows = view.tables["ranking"].to_dict("records")
    pairs = {(row["baseline"], row["candidate"]) for row in rows}
    if len(rows) <= _SHOWN or len(pairs) > 1:
        return []
    ((baseline, candidate),) = pairs
    losses, gains = [r for r in rows if r["speedup"] < 1], [r for r in rows if r["speedup"] > 1]
    mean = times(statistics.geometric_mean(row["speedup"] for row in rows))
    alone = len(view.measured) - 2 * len(rows)
    return [
        f"{candidate} against {baseline}, in {count(len(rows), 'common cell')} (unpaired runs): slower in"
        f" {len(losses):,}, faster in {len(gains):,}, and {mean} as {_good(view)} in the geometric mean."
        " ranking.csv lists them all."
        + f" {count(alone, 'cell')} without a counterpart."
        * bool(alone),
        *(_change("Loss", row, view) for row in losses[:_SHOWN]),
        *(_change("Gain", row, view) for row in gains[::-1][:_SHOWN]),
    ]
