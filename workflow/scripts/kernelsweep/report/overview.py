"""A benchmark's results at a glance: a grid of verdicts for a sweep, and else a row for each cell."""

from collections import Counter
from dataclasses import replace
from typing import Any

import pandas as pd

from kernelsweep.analysis.tables import axis_of
from kernelsweep.report.kernels import is_a_profile, kernels_table
from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.tables import Entry, Table, best, changes, ratio_entry, ratio_title
from kernelsweep.report.verdicts import short_verdict
from kernelsweep.report.view import View

MARKS = {"faster": "▲", "slower": "▼", "equivalent": "=", "inconclusive": "?"}
MAX_COLUMNS = 10  # of candidates


def titled(view: View, value: str) -> str:
    """A bare number needs its axis."""
    return (
        view.named(str(view.compare), value)
        if value[:1].isdigit() and view.compare != "backend"
        else value
    )


def _marked(view: View, row: Any) -> Entry:
    ratio = view.ratio(row)
    mark = MARKS[row["verdict"]] if row["paired"] else ""
    text = f"{ratio.multiple} {mark}".strip()
    return (text, ratio.middle, row["verdict"]) if 0 <= ratio.middle < 1e300 else text


def _unshown(view: View, listed: pd.Index, shown: list[str]) -> str:
    """In logs, settings go together by chance, and one that is shown could get another's credit."""
    if view.about.paired:
        return ""
    cells = view.cells.loc[listed]
    hidden = [a for a in view.differing if a not in shown and cells[a].nunique() > 1]
    return f" The cells also differ in {', '.join(map(axis_of, hidden))}." if hidden else ""


def _grid(view: View) -> Table:
    """A row for each group: its baseline's value, and each candidate's ratio."""
    compared = view.headline_comparisons.reset_index().to_dict("records")
    candidates = list(dict.fromkeys(row["candidate"] for row in compared))
    shown, rows = candidates[:MAX_COLUMNS], dict[int, list[Entry]]()
    baselines = dict.fromkeys(row["baseline"] for row in compared if not view.is_chained)
    varies = len(baselines) > 1
    axes = [a for a in view.group_axes if len({str(row[a]) for row in compared}) > 1]
    for row in compared:
        if row["_group"] not in rows:
            value = view.medians[cell := view.baseline_of(row)]
            labels: list[Entry] = [view.cells.at[cell, axis] for axis in axes]
            labels += [row["baseline"]] * varies
            rows[row["_group"]] = [*labels, (view.value(cell), value), *[""] * len(shown)]
        if row["candidate"] in shown:
            rows[row["_group"]][shown.index(row["candidate"]) - len(shown)] = _marked(view, row)
    name = view.word(view.headline.name)
    first = ["baseline", name] if varies else [f"{titled(view, compared[0]['baseline'])}: {name}"]
    base = "the one before" if view.is_chained else "the baseline"
    verdicts = Counter(row["verdict"] for row in compared if row["paired"])
    key = (
        ", ".join(f"{MARKS[v]} {v} ({verdicts[v]:,})" for v in MARKS if v in verdicts) or "unpaired"
    )
    note = f"Each ratio is the {ratio_title(view)} against {base}; {key}."
    note += f" The first {len(shown)} of {len(candidates):,} candidates." * (shown != candidates)
    note += _unshown(view, view.headline_comparisons.index, [*axes, *view.compared])
    columns = [*map(axis_of, axes), *first, *(titled(view, name) for name in shown)]
    units = [""] * (len(axes) + varies) + [view.headline.unit] + [""] * len(shown)
    return Table("overview", columns, list(rows.values()), len(rows), units, note=note)


def _listing(view: View) -> Table:
    compared, summary = view.headline_comparisons, view.summary(view.headline.name)
    has_ratios = len(compared) > 0 and not view.compares_unequal_work
    baselines = {view.baseline_of(row) for row in compared.to_dict("records")}
    axes, unit, rows = view.varying, view.headline.unit, list[list[Entry]]()
    for cell, (middle, low, high) in zip(summary.index, summary.to_numpy().tolist(), strict=True):
        spread = " to ".join(format_quantity(end, unit, 3) for end in (low, high)) * (low < high)
        row: list[Entry] = [view.cells.at[cell, axis] for axis in axes]
        row += [(format_quantity(middle, unit, 3), middle), spread]
        if has_ratios and cell in compared.index:
            own = compared.loc[cell]
            row += [ratio_entry(view.ratio(own)), short_verdict(own)]
        elif has_ratios:
            row += ["", "baseline" * (cell in baselines)]
        rows.append(row)
    columns = [*map(axis_of, axes), view.word(view.headline.name), "range"]
    columns += [ratio_title(view), "verdict"] * has_ratios
    units = [unit * (place == len(axes)) for place in range(len(columns))]
    note = _unshown(view, summary.index, axes).strip()
    return Table("overview", columns, rows, len(rows), units, note).without_empty_columns()


def is_a_sweep(view: View) -> bool:
    rows = view.headline_comparisons
    recurs = rows["_group"].nunique() > 1 and rows["candidate"].duplicated().any()
    return bool(recurs) and not (view.compares_unequal_work or view.about.find)


def overview(view: View) -> Table:
    if view.about.find:
        return replace((best if view.about.find == "best" else changes)(view), name="overview")
    if is_a_profile(view):
        return kernels_table(view)
    return _grid(view) if is_a_sweep(view) else _listing(view)
