"""How near a benchmark's best cells come to the machine's limits."""

import pandas as pd

from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.view import View
from kernelsweep.wording import prefixed

MAX_SENTENCES = 2
_LIMITS = {"bandwidth": "memory's bandwidth", "operations": "peak of operations"}
_COLUMNS = ("time", "share_of_roof", *_LIMITS, *(f"roof_{name}" for name in _LIMITS))


def against_the_roof(view: View) -> pd.DataFrame:
    """By cell, the medians. Empty if the benchmark has no counts."""
    names = _COLUMNS if "share_of_roof" in view.metric else ()
    rows = pd.DataFrame({name: view.summary(name)["middle"] for name in names}, columns=_COLUMNS)
    return rows.dropna(subset="share_of_roof")


def roofline_sentences(view: View) -> list[str]:
    rows, sentences = against_the_roof(view), []
    if rows.empty:
        return []
    winners = view.tables["best"].query("rank == 1")["_cell"]
    fastest = winners if len(winners) else rows["time"].groupby(view.cells["_group"]).idxmin()
    for cell in list(fastest)[-MAX_SENTENCES:]:
        row = rows.loc[cell]
        limit = pd.Series({name: row[name] / row[f"roof_{name}"] for name in _LIMITS}).idxmax()
        rate = format_quantity(row[limit], view.metric[limit].unit)
        share = f"{row['share_of_roof']:.0f}% of this machine's {_LIMITS[limit]}"
        why = ", so its data fit a cache, or `counts` is too high" * bool(
            row["share_of_roof"] > 110
        )
        sentences.append(prefixed(view.label(view.cells.loc[cell]), f"{rate} is {share}{why}."))
    return sentences
