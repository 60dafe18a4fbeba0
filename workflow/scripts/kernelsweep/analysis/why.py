"""What differs between two builds that could explain a verdict."""

from collections.abc import Iterator

from kernelsweep.analysis.rows import Row
from kernelsweep.model.build import Function
from kernelsweep.model.results import CellResult

COLUMNS = ("baseline", "candidate", "part", "quantity", "before", "after")
BUILD, RUN = "(build)", "(untimed run)"
_OF_A_BUILD = (
    "instructions", "vector128", "vector256", "vector512", "fma", "registers", "spill_store_bytes",
    "spill_load_bytes", "shared_bytes", "flops_per_event",
)  # fmt: skip
_OF_A_FUNCTION = ("size_bytes", "instructions", "vector", "fma", "on_stack")
_ABSENT = Function("", 0, 0, 0, 0, 0)


def differences(baseline: CellResult, candidate: CellResult) -> Iterator[Row]:
    """The function whose size changed most comes first. One that a side lacks counts as empty there."""
    a, b = baseline.build, candidate.build
    if not (a and b) or a.key == b.key:
        return
    rows = [(BUILD, name, getattr(a, name), getattr(b, name)) for name in _OF_A_BUILD]
    rows = [row for row in rows if row[2] != row[3] and None not in row]
    names = [name for name in a.functions | b.functions if a.code_sha256 and b.code_sha256]
    pairs = {name: [side.functions.get(name, _ABSENT) for side in (a, b)] for name in names}
    for name in sorted(pairs, key=lambda n: -abs(pairs[n][0].size_bytes - pairs[n][1].size_bytes)):
        if (old := pairs[name][0]) != (new := pairs[name][1]):
            rows += [(name, q, getattr(old, q), getattr(new, q)) for q in _OF_A_FUNCTION]
    counters = [name for name in baseline.counters if name in candidate.counters]
    rows += [(RUN, name, baseline.counters[name], candidate.counters[name]) for name in counters]
    yield from (dict(zip(COLUMNS[2:], row, strict=True)) for row in rows)
