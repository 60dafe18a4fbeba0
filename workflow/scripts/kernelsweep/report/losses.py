"""Where the time goes and how it scales, in sentences."""

from typing import Any

import pandas as pd

from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.scaling import COUNTS, LOSSES, PROGRAM
from kernelsweep.report.numbers import format_quantity, format_ratio, format_share
from kernelsweep.report.view import View
from kernelsweep.wording import count, prefixed

MAX_STAGES = 4
MAX_SERIES = 4
_LOSSES = (
    "imbalance between threads",
    "imbalance between ranks",
    "the serial part",
    "work inflation",
)
LOSS_NAMES = dict(zip(LOSSES, _LOSSES, strict=True))


def breakdown_sentence(view: View, rows: list[Row]) -> str | None:
    """Say where one cell's time goes."""
    total = rows[0]
    stages = sorted(
        (row for row in rows if row["kind"] == "stage" and row["seconds"] > 0),
        key=lambda row: row["rank"],
    )
    if not stages or stages[0]["share_percent"] > 99.9:
        return None

    def seconds(row: Any) -> str:
        return format_quantity(row["seconds"], "s", 3)

    parts = ", ".join(
        f"{row['phase']} {seconds(row)} ({format_share(row['share_percent'])})"
        for row in stages[:MAX_STAGES]
    )
    sentence = f"of {seconds(total)} in all, {parts}."
    unexplained = sum(row["share_percent"] for row in rows if row["kind"] == "remainder")
    sentence += f" {format_share(unexplained)} is outside every phase." if unexplained > 3 else ""
    largest, gain = stages[0]["phase"], format_ratio(stages[0]["gain_if_free"])
    sentence += (
        f" Next, speed up {largest}: if it were free, the whole would be {gain} times as fast."
    )
    kernel = next((row for row in rows if row["phase"] == "(kernel)" and row["seconds"] > 0), None)
    outside = [row for row in stages if not row["kernel"]]
    if kernel and len(outside) > 1 and stages[0]["kernel"] and outside[0]["share_percent"] >= 5:
        share = format_share(100 * outside[0]["seconds"] / kernel["seconds"])
        sentence += f" The largest stage outside the kernel is {outside[0]['phase']}, at {share} of the kernel's time."
    return prefixed(view.label(total), sentence)


def breakdown_sentences(view: View, cells: Any) -> list[str]:
    rows = view.tables["phases"]
    found = (
        breakdown_sentence(view, own.to_dict("records"))
        for _, own in rows[rows["_cell"].isin(cells)].groupby("_cell")
    )
    return list(filter(None, found))


def time_sentences(view: View) -> list[str]:
    """Say where the time goes in the best cell of the group that takes longest."""
    rows, medians = view.tables["phases"], view.summary(view.headline.name)["middle"]
    if rows.empty or len(view.tables["regions"]):  # regions say more than their sums
        return []
    rows = rows[rows["_group"] == rows.loc[rows["seconds"].idxmax(), "_group"]]
    medians = medians.reindex(rows["_cell"].unique()).dropna()
    if medians.empty:
        return []
    best = medians.idxmax() if view.headline.better == "higher" else medians.idxmin()
    sentences = breakdown_sentences(view, [best])
    sentences += _on_vectorising(view, rows)
    laws = view.tables["amdahl"]
    for row in laws[laws["_cell"] == best].to_dict("records") if sentences else ():
        if row["kernel_speedup"] > 1.1 * row["overall_speedup"] and pd.notna(row["amdahl_limit"]):
            kernel, overall, limit = (
                format_ratio(row[name])
                for name in ("kernel_speedup", "overall_speedup", "amdahl_limit")
            )
            where = view.label(row, view.group_axes)
            sentences.append(
                f"Against {row['baseline']}{where and f' at {where}'}, {row['candidate']} is {kernel} times as fast "
                f"in {row['kernel_phases']} "
                f"but {overall} times overall; Amdahl's limit is {limit}."
            )
    return sentences + ([] if view.about.paired else _grown(view, rows, best))


def _on_vectorising(view: View, rows: pd.DataFrame) -> list[str]:
    """For the cell in which each scalar phase weighs most."""
    sentences = []
    for metric in (metric for metric in view.metrics if metric.scalar_where):
        own = rows[rows["phase"] == metric.name]
        for axis, value in metric.scalar_where:
            own = own[own[axis] == value]
        for row in own.nlargest(1, "share_percent").to_dict("records"):
            kernel = rows[(rows["_cell"] == row["_cell"]) & (rows["phase"] == "(kernel)")]
            cost, gain = row["seconds"] / kernel["seconds"].sum(), row["gain_if_free"] - 1
            pays = "may pay" if gain > view.about.margin else "would not pay"
            sentence = (
                f"{metric.name} takes {format_share(100 * cost)} of the kernel's time. Vectorising it {pays}: "
                f"the whole could gain {format_share(100 * gain)} at most."
            )
            sentences.append(prefixed(view.label(row), sentence))
    return sentences


def _grown(view: View, rows: pd.DataFrame, best: int) -> list[str]:
    """The stage that has grown most from the baseline to the best cell. Paired runs get a verdict instead."""
    stages = rows[rows["kind"] == "stage"].set_index("phase")
    first, own = (stages[stages["_cell"] == cell] for cell in (rows["_cell"].iloc[0], best))
    growth = (own["seconds"] / first["seconds"]).reindex(own.index[own["share_percent"] >= 5])
    if not growth.max() > 1.25:
        return []
    times = ", ".join(
        f"{format_quantity(row['seconds'], 's', 3)} on {row[view.compare]}"
        for row in stages.loc[[growth.idxmax()]].head(8).to_dict("records")
    )
    where = view.label(view.cells.loc[best], view.group_axes)
    return [prefixed(where, f"while the whole shrinks, {growth.idxmax()} grows: {times}.")]


def _on_locks(region: Any) -> str:
    is_locked = (region["overhead_percent"] or 0) >= 5 and (region["lock_s"] or 0) > region[
        "sync_s"
    ] / 3
    share = format_share(100 * region["lock_s"] / region["sync_s"]) if is_locked else ""
    return share and f" Of its waiting, {share} is for locks, critical sections or `ordered`."


def region_sentences(view: View) -> list[str]:
    """Describe the regions of cells that belong to no series of thread counts."""
    rows = view.tables["regions"]
    rows = rows[(rows["level"] == 0) & (rows["overhead_percent"] >= 0.5)]
    worst = rows.loc[rows.groupby("_cell")["sync_s"].idxmax()].head(MAX_SERIES)
    return [
        prefixed(
            view.label(row),
            f"threads wait longest in {row['location']}, which has {row['overhead_percent']:.1f}% overhead; "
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
            f"the ranks are out of balance in {row['location']}: rank {row['slowest_rank']} takes "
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
    gain = format_share(100 * (main["global_speedup"] - 1))
    sentence = (
        f" The main region, {main['location']}, has {main['overhead_percent']:.1f}% overhead,"
    )
    sentence += f" and perfect balance would gain {gain}.{_on_locks(main)}"
    if scaled["inflation_percent"] > max(10, 2 * scaled["imbalance_percent"]):
        growth = (
            f"its time grows {scaled['time_ratio']:.2g} times, and "
            if scaled["time_ratio"] > 1.1
            else ""
        )
        sentence += f" The loss lies elsewhere: {growth}its threads' work inflates,"
        sentence += " as when they share memory bandwidth or caches, or some get no work."
    return sentence


def scaling_sentences(view: View) -> list[str]:
    sentences = []
    for _, series in list(view.tables["scaling"].groupby("series"))[:MAX_SERIES]:
        rows = series[series["_cell"] == series.loc[series["workers"].idxmax(), "_cell"]]
        whole = rows[rows["address"] == PROGRAM].iloc[0]
        counts = (axis for axis in COUNTS if axis in view.about.axes)
        at = ", ".join(count(int(whole[axis]), axis.removesuffix("s")) for axis in counts)
        lost = [
            f"{name} {format_share(whole[column])}"
            for column, name in LOSS_NAMES.items()
            if pd.notna(whole[column]) and whole[column] >= 0.5
        ]
        sentence = f"at {at}, {whole['kind']} scaling is {format_share(whole['efficiency_percent'])} efficient"
        sentence += f"; the rest goes to {', '.join(lost)}." if lost else "."
        where = view.label(whole, view.series_axes)
        sentences.append(prefixed(where, sentence + _main_region(view, rows)))
    return sentences
