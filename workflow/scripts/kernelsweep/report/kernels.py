"""A GPU profiler's launches, added up by kernel."""

import pandas as pd

from kernelsweep.report.numbers import format_quantity, format_share
from kernelsweep.report.tables import Table, table
from kernelsweep.report.view import Finding, View
from kernelsweep.wording import count

_KERNEL = "kernel_axis"  # as the tables name it
_MOST_NAME = 60  # characters of a kernel's name in a sentence


def is_a_profile(view: View) -> bool:
    is_of_launches = {_KERNEL, "launch"} <= set(view.about.axes) and view.headline.unit == "s"
    return is_of_launches and view.headline_comparisons.empty


def by_kernel(view: View) -> pd.DataFrame:
    """The longest first. `cell` is that of its longest launch."""
    names = view.measured.loc[view.medians.index, _KERNEL]
    launches = view.summary("Invocations")["middle"].reindex(names.index).fillna(1)
    rows = pd.DataFrame({"launches": launches, "seconds": view.medians * launches})
    # Without its type and its parameters.
    names = names.str.replace(r"^void |\([^()]*(\([^()]*\)[^()]*)*\)$", "", regex=True)
    kernels = rows.groupby(names)
    totals = kernels.sum().assign(cell=kernels["seconds"].idxmax())
    totals["share_percent"] = 100 * totals["seconds"] / (totals["seconds"].sum() or 1)
    return totals.sort_values("seconds", ascending=False)


def slowest_kernels(totals: pd.DataFrame) -> Finding:
    named = ", then ".join(
        f"{name:.{_MOST_NAME}}{'…' * (len(name) > _MOST_NAME)} "
        f"({format_quantity(row['seconds'], 's', 3)}, {format_share(row['share_percent'])})"
        for name, row in totals.head(2).to_dict("index").items()
    )
    sentence = f"of {count(len(totals), 'kernel')}, most time goes to {named}"
    return Finding(sentence, cell=totals["cell"].iloc[0])


def kernels_table(view: View) -> Table:
    units = {"launches": "", "seconds": "s", "share_percent": "%"}
    return table("overview", by_kernel(view).reset_index(), [_KERNEL], units)
