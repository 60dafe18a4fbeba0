"""The arithmetic of parallel regions and of scaling, on fixed numbers."""

from dataclasses import replace

import pytest

from kernelsweep.analysis import regions
from kernelsweep.analysis.scaling import LOSSES, PROGRAM, scaling_rows
from kernelsweep.measure.ranks import ProcessRegions, merge_ranks
from kernelsweep.model.metric import ImportRules, Metric
from kernelsweep.model.results import CellResult
from kernelsweep.model.sample import Region
from kernelsweep.readers.files import read_log
from project import SHARED, needs_shared


def region(address, wall_s, sync_s, level=0, **more):
    times = {"wall_s": wall_s, "sync_s": sync_s, "wait_s": sync_s, "fork_s": 0}
    return Region(address=address, location=address, level=level, instances=1, **times, **more)


def test_nested_regions_are_not_counted_twice():
    outer, other, _ = regions.summarise(
        [[region("inner", 3, 0, level=1), region("a", 8, 2), region("b", 4, 0)]]
    )
    assert (
        outer.overhead_percent,
        outer.local_speedup,
        outer.global_speedup,
    ) == pytest.approx((25, 4 / 3, 1.2))
    assert other.global_speedup == 1


def test_ranks_are_averaged_and_a_ranks_processes_add_up():
    reports = [
        ProcessRegions(rank, [region("a", wall, 1)], span_ns=(start, start + wall))
        for rank, start, wall in ((0, 0, 2), (0, 2, 4), (1, 0, 10))
    ]
    (merged,) = merge_ranks(reports, 12)
    assert (merged.wall_s, merged.sync_s, merged.application_s) == (8, 1.5, 12)
    assert (merged.slowest_rank, merged.rank_wait_s) == (1, 2)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("strong", [25, 12.5, 0, 18.75, 43.75]), ("weak", [100, 12.5, 0, 0, -12.5])],
)
def test_efficiency_and_its_losses_add_up(kind, expected):
    def cell(threads, wall_s, sync_s):
        one = [region("a", wall_s, sync_s, application_s=8)]
        return CellResult(
            {"threads": threads}, metrics=[Metric("wall", "s")], values={"wall": [8]}, regions=[one]
        )

    # Four threads take as long as one: 2 s serial, 1 s waiting and 5 s of work, against 6 s of work.
    (row,) = (
        r
        for c, r in scaling_rows([cell(4, 6, 1), cell(1, 6, 0)], kind)
        if r["address"] == PROGRAM and r["workers"] == 4
    )
    assert [row[column] for column in ("efficiency_percent", *LOSSES)] == pytest.approx(expected)


@pytest.mark.parametrize(("solve_s", "expected"), [(4, [62.5, 0, 25, 12.5, 0]), (1, [250])])
def test_a_programs_own_timer_is_divided_whatever_ran_before_it(solve_s, expected):
    """One rank takes 1 s and then 4 s in a region. Of two, the slower takes 3 s there and the other 1 s."""

    def cell(ranks, time_s, **times):
        one = [region("a", sync_s=0, application_s=100, **times)]
        metrics, values = [Metric("solve", "s")], {"solve": [time_s]}
        return CellResult({"ranks": ranks}, metrics=metrics, values=values, regions=[one])

    cells = [cell(1, 5, wall_s=4), cell(2, solve_s, wall_s=2, rank_wait_s=1)]
    _, row = (r for _, r in scaling_rows(cells, "strong") if r["address"] == PROGRAM)
    assert [row[c] for c in ("efficiency_percent", *LOSSES) if c in row] == pytest.approx(expected)


@needs_shared
def test_our_formulas_give_maqaos_derived_columns():
    misses = []
    for run in read_log(SHARED / "logs/maqao/miniqmc_openmp_regions.txt", ImportRules()).runs:
        printed = {row.address: row for row in run.regions}
        measured = [
            replace(row, overhead_percent=None, local_speedup=None, global_speedup=None)
            for row in run.regions
        ]
        for ours in regions.summarise([measured]):
            tolerances = {
                "overhead_percent": 0.07,
                "local_speedup": 0.0015,
                "global_speedup": 0.0007,
            }
            if any(
                abs(getattr(ours, name) - getattr(printed[ours.address], name)) > most
                for name, most in tolerances.items()
            ):
                misses.append((ours.location, run.axes["threads"]))
    assert misses == [("BsplineAllocator.hpp:171", "16")]


@pytest.mark.parametrize("kind", ["weak", "strong", None])
@pytest.mark.parametrize(("unit", "rate"), [("MLUPS", 360), ("1/s", 360), ("ns/day", None)])
def test_a_rate_of_work_grows_with_the_ranks_and_one_of_simulated_time_need_not(kind, unit, rate):
    rates = {1: 100, 4: rate or (360 if kind == "strong" else 90)}
    metrics = [Metric("r", unit, "higher")]
    cells = [CellResult({"ranks": n}, metrics=metrics, values={"r": [r]}) for n, r in rates.items()]
    _, row = (r for _, r in scaling_rows(cells, kind))
    assert (row["efficiency_percent"], row["speedup"]) == pytest.approx((90, 3.6))
