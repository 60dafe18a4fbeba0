"""Speed-up and efficiency as ranks and threads grow, and where the rest goes.

Time is the serial part, plus each outermost region's work, its threads' waiting for each other, and the
wait for its slowest rank. Perfect scaling would shrink all four alike, so what each exceeds that by is
its share of the loss. With the efficiency, the four shares add up to 100%.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kernelsweep.analysis.regions import spans_the_regions, summarise
from kernelsweep.analysis.rows import Row
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult
from kernelsweep.units import parse_unit

PROGRAM = "(program)"
LOSSES = ("imbalance_percent", "rank_imbalance_percent", "serial_percent", "inflation_percent")
COLUMNS = (
    "series",
    "address",
    "location",
    "kind",
    "workers",
    "time_ratio",
    "speedup",
    "efficiency_percent",
    *LOSSES,
)
COUNTS = ("nodes", "ranks", "threads")


def _workers(cell: CellResult) -> int | None:
    counts = [str(len(cell.places) or cell.axes.get("ranks", 1)), str(cell.axes.get("threads", 1))]
    return (
        int(counts[0]) * int(counts[1])
        if all(count.isdecimal() and int(count) for count in counts)
        else None
    )


def is_a_total_rate(metric: Metric) -> bool:
    """One of work done, by all workers. Simulated time, as in ns/day, does not grow with the work."""
    unit = parse_unit(metric.unit)
    return unit.is_rate and parse_unit(metric.unit.partition("/")[0]).name != "s"


def _parts(cell: CellResult) -> dict[str, tuple[str, float, tuple[float, ...]]]:
    """For the program and each outermost region: location, time, and the parts in the order of LOSSES."""
    headline = cell.metrics[0]
    median = statistics.median(cell.values[headline.name])
    is_speed = headline.better == "higher" and parse_unit(headline.unit).is_rate
    if median <= 0 or not (is_speed or headline.unit == "s"):
        return {}
    time = median if headline.unit == "s" else 1 / median
    outermost = [row for row in summarise(cell.regions) if not row.level and row.wall_s > 0]
    parts = {
        row.address: (
            row.location,
            row.wall_s + (row.rank_wait_s or 0),
            (row.sync_s, row.rank_wait_s or 0, 0, row.wall_s - row.sync_s),
        )
        for row in outermost
    }
    split: tuple[float, ...] = ()
    sync, wall = sum(r.sync_s for r in outermost), sum(r.wall_s for r in outermost)
    is_whole, timer = headline.name == "wall", cell.profiled_s or time
    if outermost and (is_whole or (headline.unit == "s" and spans_the_regions(timer, outermost))):
        # As shares of the run that they were seen in, which may be a profiled one.
        whole = (outermost[0].application_s or time) if is_whole else max(timer, wall)
        # A rank that is slow in one region may catch up in another, and then nobody waits.
        ranks = min(sum(r.rank_wait_s or 0 for r in outermost), max(0, whole - wall))
        own = (sync, ranks, whole - wall - ranks, wall - sync)
        split = tuple(part * time / whole for part in own)
    return {PROGRAM: ("", time, split)} | parts


def scaling_rows(
    cells: Sequence[CellResult], declared: str | None
) -> Iterator[tuple[CellResult, Row]]:
    """Each series is measured against its cell with the fewest workers."""
    series = defaultdict(list)
    for cell in cells:
        if cell.rounds and not cell.is_control and _workers(cell):
            counts = COUNTS if cell.places else COUNTS[1:]  # without ranks, nodes are the program's
            series[tuple((a, v) for a, v in cell.axes.items() if a not in counts)].append(cell)
    for number, members in enumerate(series.values()):
        members.sort(key=lambda cell: _workers(cell) or 0)
        fewest, most = _workers(members[0]) or 1, _workers(members[-1])
        if fewest == most or not (base := _parts(members[0])) or not (last := _parts(members[-1])):
            continue
        # Undeclared, a program that takes longer with more workers is taken to do more with them.
        is_total = is_a_total_rate(members[0].metrics[0])
        takes_longer = last[PROGRAM][1] > base[PROGRAM][1] and not is_total
        kind = members[0].axes.get("scaling") or declared or ("weak" if takes_longer else "strong")
        for cell in members:
            workers = _workers(cell) or 1
            ideal = 1 if kind == "weak" else fewest / workers
            for address, (location, time, split) in _parts(cell).items():
                if address in base:
                    _, base_time, base_split = base[address]
                    if is_total and kind == "weak" and address == PROGRAM:
                        time *= workers / fewest  # for one worker's share
                    efficiency = base_time * ideal / time
                    row = dict(
                        zip(
                            COLUMNS,
                            (number, address, location, kind, workers, time / base_time),
                            strict=False,
                        )
                    )
                    row |= {
                        "speedup": efficiency * workers / fewest,
                        "efficiency_percent": 100 * efficiency,
                    }
                    losses = (
                        100 * (part - before * ideal) / time
                        for part, before in zip(split, base_split, strict=False)
                    )
                    yield cell, row | dict(zip(LOSSES, losses, strict=False))
