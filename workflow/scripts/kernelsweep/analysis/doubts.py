"""Reasons to doubt a group's result, from what the machine did while it was measured."""

from collections.abc import Sequence
from typing import Any

from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.logs.attempt import CellValues

BUSY_CPUS, BUSY_SHARE = 0.25, 0.05  # other work above both of these is worth a word
SHORTEST_S = 0.5  # the kernel counts CPU time in ticks of 10 ms
CLOCK_SPREAD = 0.03


def doubts(cells: Sequence[CellValues], comparisons: Sequence[Comparison], cpus: int) -> list[str]:
    def recorded(name: str) -> list[Any]:
        return [
            value for cell in cells for value in cell.conditions.get(name, ()) if value is not None
        ]

    found = []
    elapsed_s = sum(recorded("elapsed_s"))
    if elapsed_s >= SHORTEST_S:
        busy = sum(recorded("other_cpu_s")) / elapsed_s
        if busy > max(BUSY_CPUS, BUSY_SHARE * cpus):
            found.append(f"other work kept {busy:.1f} of {cpus} CPUs busy")
    clocks = recorded("gpu_clock_mhz")
    if clocks and min(clocks) < (1 - CLOCK_SPREAD) * max(clocks):
        found.append(f"the GPU's clock moved between {min(clocks)} and {max(clocks)} MHz")
    if any(recorded("gpu_throttled")):
        found.append("the GPU was throttled for power or heat")
    for comparison in comparisons:
        if (
            comparison.is_headline
            and comparison.candidate.is_control
            and comparison.verdict in ("faster", "slower")
        ):
            found.append(f"the control, which is the baseline again, came out {comparison.verdict}")
    return found
