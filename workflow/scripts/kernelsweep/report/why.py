"""What differs between two builds, in a sentence."""

from typing import Any

from kernelsweep.analysis.why import BUILD, RUN
from kernelsweep.report.view import View
from kernelsweep.wording import count

MAX_FUNCTIONS = 2
NOTABLE = 0.02  # a change in a counter, which one run knows only roughly
_WORDS = {
    "size_bytes": "bytes", "vector": "vector instructions", "fma": "fused multiply-adds",
    "on_stack": "uses of the stack", "spill_store_bytes": "bytes spilled", "spill_load_bytes": "bytes reloaded",
    "shared_bytes": "bytes of shared memory", "flops_per_event": "operations per event",
    **{f"vector{bits}": f"{bits}-bit instructions" for bits in (128, 256, 512)},
}  # fmt: skip


def why(row: Any, view: View) -> str | None:
    """For a comparison. None if nothing is known to differ."""
    rows = view.tables["differences"]
    rows = rows[(rows["_cell"] == row["_cell"]) & (rows["baseline"] == row["baseline"])]
    parts, functions = [], 0
    for part, own in rows.groupby("part", sort=False):
        least = NOTABLE * own["before"] if part == RUN else 0
        changes = ", ".join(
            f"{one['before']:,} to {one['after']:,} {_WORDS.get(one['quantity'], one['quantity'])}"
            for one in own[(own["after"] - own["before"]).abs() > least].to_dict("records")
        )
        functions += part not in (BUILD, RUN)
        if part in (BUILD, RUN):
            parts += [f"{'the kernel' if part == BUILD else 'a run'} goes from {changes}"] * bool(
                changes
            )
        elif functions <= MAX_FUNCTIONS:
            same = f"{part:.80} is as long as before, but not the same"
            parts.append(f"{part:.80} goes from {changes}" if changes else same)
    more = functions - MAX_FUNCTIONS
    parts += [f"{count(more, 'more function')} in differences.csv"] * (more > 0)
    return "; ".join(parts) or None
