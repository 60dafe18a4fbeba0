"""How a program scales, and which parallel region loses time, in sentences."""

from typing import Any

import pandas as pd

from kernelsweep.analysis.scaling import COUNTS, LOSSES, PROGRAM, is_a_total_rate
from kernelsweep.report.numbers import format_quantity, format_share
from kernelsweep.report.ratios import times
from kernelsweep.report.view import Bars, Finding, View
from kernelsweep.wording import count, prefixed

MAX_BARS = 4
MAX_SERIES = 4
_LOSSES = (
    "imbalance between threads",
    "imbalance between ranks",
    "the serial part",
    "work inflation",
)
LOSS_NAMES = dict(zip(LOSSES, _LOSSES, strict=True))


def _workers(view: View, row: Any) -> str:
    counts = (axis for axis in COUNTS if axis in view.about.axes and str(row[axis]).isdecimal())
    shown = [axis for axis in counts if view.cells[axis].nunique() > 1 or int(row[axis]) > 1]
    return ", ".join(count(int(row[axis]), axis.removesuffix("s")) for axis in shown)


def _programs(view: View) -> pd.DataFrame:
    return view.tables["scaling"][view.tables["scaling"]["address"] == PROGRAM]


def _made_up_for(row: Any) -> str:
    gained = -row[list(LOSSES)].astype(float).clip(upper=0).sum()
    return (
        f", but {format_share(gained)} is won back as other parts got faster" if gained >= 2 else ""
    )


def how_it_scales(view: View) -> Finding | None:
    """Of the series that scales worst, without a full stop."""
    rows = _programs(view)
    widest = rows[rows["workers"] == rows.groupby("series")["workers"].transform("max")]
    if widest.empty:
        return None
    row = widest.loc[widest["efficiency_percent"].idxmin()]
    where = f" ({where})" if (where := view.where(row, view.series_axes)) else ""
    efficiency, value = format_share(row["efficiency_percent"]), view.value(row["_cell"])
    sentence = f"at {_workers(view, row)}{where}, {row['kind']} scaling is {efficiency} efficient"
    if row["kind"] == "strong":
        first = rows[rows["series"] == row["series"]].iloc[0]
        sentence += f", {times(row['speedup'])} as fast as at {_workers(view, first)}"
    is_shared = row["kind"] == "weak" and is_a_total_rate(view.headline)
    sentence += f", with {value}" + " taken as the rate of all together" * is_shared
    lost = row[list(LOSSES)].astype(float)
    if lost.max() >= 2:
        sentence += (
            f"; the largest loss is {LOSS_NAMES[lost.idxmax()]} ({format_share(lost.max())})"
        )
        sentence += _made_up_for(row)
    return Finding(sentence, "regions", row["_cell"])


def efficiency_bars(view: View, cell: int | None) -> Bars:
    rows = _programs(view)
    rows = rows[rows["series"].isin(rows.loc[rows["_cell"] == cell, "series"])].tail(MAX_BARS)
    labels = [_workers(view, row) for row in rows.to_dict("records")]
    return Bars(
        labels, list(rows["efficiency_percent"]), "%", list(rows["_cell"] == cell), "efficient"
    )


def _by_waiting(view: View, cell: int | None) -> list[Any]:
    """A cell's outermost regions, with the time that is `lost` in each."""
    rows = view.tables["regions"]
    rows = rows[(rows["_cell"] == cell) & (rows["level"] == 0)]
    rows = rows.assign(
        lost=rows["sync_s"].astype(float) + rows["rank_wait_s"].astype(float).fillna(0)
    )
    return list(rows[rows["lost"] > 0].nlargest(MAX_BARS, "lost").to_dict("records"))


def _region_name(row: Any) -> str:
    function = row["region"].partition("(")[0].rpartition("::")[2]
    return function if row["location"].startswith("unknown") else f"{function} ({row['location']})"


def _place(row: Any) -> str:
    is_unknown = row["location"].startswith("unknown")
    return f"{_region_name(row)} (compile with -g for its line)" if is_unknown else row["location"]


def worst_region(view: View, cell: int | None) -> str:
    """A clause."""
    for row in _by_waiting(view, cell)[:1]:
        percent = 100 * row["lost"] / (row["wall_s"] + row["lost"] - row["sync_s"])
        if percent >= 0.05:  # or it would be shown as 0.0%
            share = format_share(percent)
            return f"the region that wastes most is {_region_name(row)}, which waits for {share} of its time"
    return ""


def region_bars(view: View, cell: int | None) -> Bars | None:
    rows = _by_waiting(view, cell)
    names = [row["region" if row["address"] == row["region"] else "location"] for row in rows]
    bars = Bars(names, [row["lost"] for row in rows], "s", [row is rows[0] for row in rows], "lost")
    return bars if rows else None


def _on_locks(region: Any) -> str:
    is_locked = (region["overhead_percent"] or 0) >= 5 and (region["lock_s"] or 0) > region[
        "sync_s"
    ] / 3
    share = format_share(100 * region["lock_s"] / region["sync_s"]) if is_locked else ""
    return share and f" Of its waiting, {share} is for locks, critical sections or ordered loops."


def region_sentences(view: View) -> list[str]:
    """Describe the regions of cells that belong to no series of thread counts."""
    rows = view.tables["regions"]
    rows = rows[(rows["level"] == 0) & (rows["overhead_percent"] >= 0.5)]
    worst = rows.loc[rows.groupby("_cell")["sync_s"].idxmax()].head(MAX_SERIES)
    return [
        prefixed(
            view.label(row),
            f"threads wait longest in {_place(row)}, which has {row['overhead_percent']:.1f}% overhead; "
            f"perfect balance would gain {format_share(100 * (row['global_speedup'] - 1))}.{_on_locks(row)}",
        )
        for row in worst.to_dict("records")
    ]


def rank_sentences(view: View) -> list[str]:
    """The region in which the ranks differ most, if by 5% or more of the time in regions."""
    rows = view.tables["regions"]
    rows = rows[(rows["level"] == 0) & (rows["rank_wait_s"] > 0)]
    whole = rows["_cell"].map(rows.groupby("_cell")["wall_s"].sum())
    rows = rows.assign(share=rows["rank_wait_s"] / whole)
    return [
        prefixed(
            view.label(row),
            f"the ranks are out of balance in {_place(row)}: rank {row['slowest_rank']} takes "
            f"{format_quantity(row['wall_s'] + row['rank_wait_s'], 's', 3)} there, and the average rank "
            f"{format_quantity(row['wall_s'], 's', 3)}.",
        )
        for row in rows[rows["share"] >= 0.05].sort_values("share").tail(1).to_dict("records")
    ]


def _main_region(view: View, rows: pd.DataFrame) -> str:
    regions = view.tables["regions"]
    regions = regions[
        (regions["_cell"] == rows["_cell"].iloc[0]) & regions["address"].isin(rows["address"])
    ]
    if regions.empty:
        return ""
    main = regions.loc[regions["wall_s"].idxmax()]
    scaled = rows[rows["address"] == main["address"]].iloc[0]
    sentence = ""
    if main["parallelism"] != 1:  # a single thread has no other to wait for
        gain = format_share(100 * (main["global_speedup"] - 1))
        sentence = (
            f" The main region, {_place(main)}, has {main['overhead_percent']:.1f}% overhead between threads,"
            f" and balancing them would gain {gain}.{_on_locks(main)}"
        )
    if scaled["inflation_percent"] > max(10, 2 * scaled["imbalance_percent"]):
        growth = (
            f"it is only {times(1 / scaled['time_ratio'])} as fast, and "
            if scaled["time_ratio"] > 1.1
            else ""
        )
        sentence += " The loss lies elsewhere:" if sentence else f" In {_place(main)},"
        sentence += f" {growth}its threads' work inflates,"
        sentence += " as when they share memory bandwidth or caches, or some get no work."
    return sentence


def scaling_sentences(view: View) -> list[str]:
    sentences = []
    for _, series in list(view.tables["scaling"].groupby("series"))[:MAX_SERIES]:
        rows = series[series["_cell"] == series.loc[series["workers"].idxmax(), "_cell"]]
        whole = rows[rows["address"] == PROGRAM].iloc[0]
        lost = [
            f"{name} {format_share(whole[column])}"
            for column, name in LOSS_NAMES.items()
            if pd.notna(whole[column]) and whole[column] >= 0.5
        ]
        efficiency = format_share(whole["efficiency_percent"])
        sentence = f"at {_workers(view, whole)}, {whole['kind']} scaling is {efficiency} efficient"
        sentence += f"; the rest goes to {', '.join(lost)}{_made_up_for(whole)}." if lost else "."
        where = view.label(whole, view.series_axes)
        sentences.append(prefixed(where, sentence + _main_region(view, rows)))
    return sentences
