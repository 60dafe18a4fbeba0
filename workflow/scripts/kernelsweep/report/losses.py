"""Where the time goes, in sentences."""

from typing import Any

import pandas as pd

from kernelsweep.analysis.rows import Row
from kernelsweep.report.numbers import format_quantity, format_share
from kernelsweep.report.ratios import times
from kernelsweep.report.view import Bars, View
from kernelsweep.wording import prefixed

MAX_STAGES = 4


def _stages(rows: list[Row]) -> list[Row]:
    """The largest first. None if one is all there is."""
    stages = [row for row in rows if row["kind"] == "stage" and row["seconds"] > 0]
    stages.sort(key=lambda row: row["rank"])
    return stages if stages and stages[0]["share_percent"] <= 99.9 else []


def _untimed_percent(rows: list[Row]) -> float:
    return sum(row["share_percent"] for row in rows if row["kind"] == "remainder")


def _phases_of(view: View, cell: int | None) -> list[Row]:
    rows = view.tables["phases"]
    return list(rows[rows["_cell"] == cell].to_dict("records"))


def next_stage(view: View, cell: int | None) -> str:
    """A clause. Regions say more than the sums of their work and waiting."""
    rows = _phases_of(view, cell)
    if len(view.tables["regions"]) or not (stages := _stages(rows)):
        return ""
    if stages[0]["phase"] == view.headline.rate_of:  # the benchmark is of that stage alone
        return ""
    if (untimed := _untimed_percent(rows)) > stages[0]["share_percent"]:
        return f"next, time the {format_share(untimed)} that is outside every phase"
    share = format_share(stages[0]["share_percent"])
    return f"next, speed up {view.word(stages[0]['phase'])}, at {share} of the time"


def stage_bars(view: View, cell: int) -> Bars:
    stages = _stages(_phases_of(view, cell))[:MAX_STAGES]
    if not stages:
        return Bars(
            [view.word(view.headline.name)], [view.medians[cell]], view.headline.unit, [True]
        )
    names, seconds = [view.word(row["phase"]) for row in stages], [row["seconds"] for row in stages]
    return Bars(names, seconds, "s", [row is stages[0] for row in stages])


def breakdown_sentence(view: View, rows: list[Row]) -> str | None:
    """Say where one cell's time goes."""
    if len(view.tables["regions"]) or not (stages := _stages(rows)):
        return None

    def seconds(row: Any) -> str:
        return format_quantity(row["seconds"], "s", 3)

    parts = ", ".join(
        f"{view.word(row['phase'])} {seconds(row)} ({format_share(row['share_percent'])})"
        for row in stages[:MAX_STAGES]
    )
    sentence = f"of {seconds(rows[0])} in all, {parts}."
    unexplained = _untimed_percent(rows)
    sentence += f" {format_share(unexplained)} is outside every phase." if unexplained > 3 else ""
    largest, gain = view.word(stages[0]["phase"]), times(stages[0]["gain_if_free"])
    sentence += f" With no time in {largest}, the whole would be {gain} as fast."
    kernel = next((row for row in rows if row["phase"] == "(kernel)" and row["seconds"] > 0), None)
    outside = [row for row in stages if not row["kernel"]]
    if kernel and len(outside) > 1 and stages[0]["kernel"] and outside[0]["share_percent"] >= 5:
        name, share = (
            view.word(outside[0]["phase"]),
            100 * outside[0]["seconds"] / kernel["seconds"],
        )
        sentence += f" The largest stage outside the kernel is {name}, at {format_share(share)} of the kernel's time."
    return prefixed(view.label(rows[0]), sentence)


def breakdown_sentences(view: View, cells: Any) -> list[str]:
    rows = view.tables["phases"]
    found = (
        breakdown_sentence(view, own.to_dict("records"))
        for _, own in rows[rows["_cell"].isin(cells)].groupby("_cell")
    )
    return list(filter(None, found))


def kernel_name(view: View, phases: str) -> str:
    return " + ".join(map(view.word, phases.split(" + ")))


def time_sentences(view: View) -> list[str]:
    """Say where the time goes in the best cell of the group that takes longest."""
    rows, medians = view.tables["phases"], view.medians
    if rows.empty or len(view.tables["regions"]):  # regions say more than their sums
        return []
    rows = rows[rows["_group"] == rows.loc[rows["seconds"].idxmax(), "_group"]]
    medians = medians.reindex(rows["_cell"].unique()).dropna()
    if medians.empty:
        return []
    best = medians.idxmax() if view.headline.better == "higher" else medians.idxmin()
    sentences = breakdown_sentences(view, [best])
    sentences += _across_the_sweep(view, best) + _on_vectorising(view, rows)
    laws = view.tables["amdahl"]
    for row in laws[laws["_cell"] == best].to_dict("records") if sentences else ():
        if row["kernel_speedup"] > 1.1 * row["overall_speedup"] and pd.notna(row["amdahl_limit"]):
            kernel, overall, limit = (
                times(row[name]) for name in ("kernel_speedup", "overall_speedup", "amdahl_limit")
            )
            where = view.label(row, view.group_axes)
            sentences.append(
                f"Against {row['baseline']}{where and f' at {where}'}, {row['candidate']} is {kernel} as fast "
                f"in {kernel_name(view, row['kernel_phases'])} but {overall} overall; "
                f"Amdahl's limit, with that time at zero, is {limit}."
            )
    return sentences + ([] if view.about.paired else _grown(view, rows, best))


def _across_the_sweep(view: View, best: int) -> list[str]:
    """How the share of the largest stage outside the kernel varies, for the best cell's variant."""
    outside = [row["phase"] for row in _stages(_phases_of(view, best)) if not row["kernel"]]
    rows = view.tables["phases"]
    rows = rows[rows["phase"].isin(outside[:1])]
    for axis in view.compared:
        rows = rows[rows[axis] == view.cells.at[best, axis]]
    if not (view.swept and rows["share_percent"].max() > rows["share_percent"].min() + 5):
        return []
    ends = (
        rows.loc[end] for end in (rows["share_percent"].idxmin(), rows["share_percent"].idxmax())
    )
    least, most = (f"{format_share(end['share_percent'])} at {view.where(end)}" for end in ends)
    sentence = f"the share of {view.word(outside[0])} runs from {least} to {most}."
    return [prefixed(view.label(view.cells.loc[best], view.compared), sentence)]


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
                f"{view.word(metric.name)} takes {format_share(100 * cost)} of the kernel's time. "
                f"Vectorising it {pays}: the whole could gain {format_share(100 * gain)} at most."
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
    each = ", ".join(
        f"{format_quantity(row['seconds'], 's', 3)} on {row[view.compare]}"
        for row in stages.loc[[growth.idxmax()]].head(8).to_dict("records")
    )
    where = view.label(view.cells.loc[best], view.group_axes)
    return [
        prefixed(where, f"while the whole shrinks, {view.word(growth.idxmax())} grows: {each}.")
    ]
