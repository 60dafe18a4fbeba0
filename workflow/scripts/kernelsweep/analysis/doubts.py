"""Reasons to doubt a group's result, from what the machine did while it was measured."""

import statistics
from collections.abc import Sequence

from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.results import CellResult
from kernelsweep.wording import count

BUSY_CPUS, BUSY_SHARE = 0.25, 0.05  # other work above both of these is worth a word
RIVAL_CPUS = 0.15  # and so is this much on the CPUs that the samples are pinned to
SHORTEST_S = 0.5  # the kernel counts CPU time in ticks of 10 ms
CLOCK_SPREAD = 0.03
WORK = "events"  # the metric that says how much a run did
UNEQUAL = 0.01


def _kernel_events(cell: CellResult) -> int:
    return max(
        (cell.events.get(metric.name, 0) for metric in cell.metrics if metric.kernel), default=0
    )


def profile_doubt(timed: CellResult, profiled: CellResult) -> str | None:
    """The regions' shares describe the timed runs only if the profiled one took about as long."""
    if not (profiled.regions and "wall" in timed.values):
        return None
    widest, asked = max(r.parallelism or 0 for r in profiled.regions[0]), timed.axes.get("threads")
    if str(asked).isdecimal() and 0 < widest < int(str(asked)):
        return f"its parallel regions ran on {count(int(widest), 'thread')}, and not on {asked}"
    usual, seen = statistics.median(timed.values["wall"]), profiled.values["wall"][0]
    if max(usual, seen) > 1.5 * min(usual, seen) + 0.1:
        return f"the run that profiled the regions took {seen:.3g} s, and a timed one {usual:.3g} s"
    return None


def _first_own_doubt(cells: Sequence[CellResult]) -> list[str]:
    """With its cell's axes, unless all cells share it."""
    cell = next((cell for cell in cells if cell.doubt), None)
    if not (cell and cell.doubt):
        return []
    own = [f"{a}={v}" for a, v in cell.axes.items() if any(c.axes.get(a) != v for c in cells)]
    is_shared = all(other.doubt == cell.doubt for other in cells)
    return [cell.doubt if is_shared or not own else f"with {', '.join(own)}, {cell.doubt}"]


def doubts(
    cells: Sequence[CellResult],
    comparisons: Sequence[Comparison],
    cpus: int,
    compare: str | None = None,
) -> list[str]:
    found = _first_own_doubt(cells)
    elapsed_s = sum(sum(cell.conditions.elapsed_s) for cell in cells)
    if elapsed_s >= SHORTEST_S:
        busy = sum(sum(cell.conditions.other_cpu_s) for cell in cells) / elapsed_s
        if busy > max(BUSY_CPUS, BUSY_SHARE * cpus):
            found.append(f"other work kept {busy:.1f} of {cpus} CPUs busy")
        elif (rival := sum(cell.conditions.rival_cpu_s for cell in cells) / elapsed_s) > RIVAL_CPUS:
            found.append(f"other work kept {rival:.1f} of the samples' own CPUs busy")
    clocks = [clock for cell in cells for clock in cell.conditions.gpu_clock_mhz if clock]
    if clocks and min(clocks) < (1 - CLOCK_SPREAD) * max(clocks):
        found.append(f"the GPU's clock moved between {min(clocks)} and {max(clocks)} MHz")
    if any(cell.conditions.gpu_throttled for cell in cells):
        found.append("the GPU was throttled for power or heat")
    work = {
        str(cell.axes.get(compare or "")): cell.values[WORK][0]
        for cell in cells
        if WORK in cell.values
    }
    work = work or {
        str(cell.axes.get(compare or "")): events
        for cell in cells
        if (events := _kernel_events(cell))
    }
    if work and min(work.values()) < (1 - UNEQUAL) * max(work.values()):
        least = min(work, key=work.__getitem__)
        found.append(
            f"the runs did unequal work: {least} produced {work[least]:,.0f} events against {max(work.values()):,.0f}"
        )
    for comparison in comparisons:
        if (
            comparison.is_headline
            and comparison.candidate.is_control
            and comparison.verdict in ("faster", "slower")
        ):
            found.append(f"the control, which is the baseline again, came out {comparison.verdict}")
    return found
