"""The sentences and tables, from values that are given."""

import math
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelsweep.analysis.tables import aggregate
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import (
    BenchmarkInfo,
    BenchmarkResult,
    CellResult,
    GroupResult,
    Parsed,
)
from kernelsweep.model.sample import Region
from kernelsweep.report.figures import style
from kernelsweep.report.figures.glance import glance
from kernelsweep.report.ratios import TIMES, Ratio
from kernelsweep.report.summary import Summary, terminal_summary, write_markdown

TIME = Metric("time", "s", watched=True)
PHASES = [
    TIME,
    Metric("kernel", "s", phase_of="time", kernel=True),
    Metric("io", "s", phase_of="time"),
]


def cell(axes, *levels, metrics=(TIME,), rounds=12, noise=0.002, **more):
    chance = random.Random(str(axes))
    values = {
        metric.name: [level * math.exp(chance.gauss(0, noise)) for _ in range(rounds)]
        for metric, level in zip(metrics, levels, strict=True)
    }
    return CellResult(axes, metrics=list(metrics), values=values, **more)


def benchmark(*groups, name="b", compare="v", **more):
    about = BenchmarkInfo(name, "command", list(groups[0][0].axes), compare, 0.01, [], None, **more)
    return BenchmarkResult(about, [GroupResult(list(group)) for group in groups])


def summary_of(*benchmarks):
    return Summary.of(aggregate([Parsed(list(benchmarks), [])]))


def printed(*benchmarks):
    return terminal_summary(summary_of(*benchmarks), Path("results")).replace(TIMES, "x")


def sweep(sizes, **speeds):
    return [[cell({"v": v, "n": str(n)}, n / s) for v, s in speeds.items()] for n in sizes]


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        (Ratio(1.3012, 1.2488, 1.3571), "1.30x (1.25 to 1.36)"),
        (Ratio(1.01412, 1.00931, 1.01877), "1.014x (1.009 to 1.019)"),
        (Ratio(204.3, 151.2, 280.9), "204x (151 to 281)"),
        (Ratio(1.8, 1.004, 3.2), "1.800x (1.004 to 3.200)"),
        (Ratio(0.147, 0.021, 9.3), "0.15x (0.021 to 9.3)"),
        (Ratio(2, 0, math.inf), "2.0x (0 to ∞)"),
        (Ratio(1.01412), "1.014x"),
    ],
)
def test_a_ratio_has_the_digits_that_its_interval_supports(ratio, text):
    assert str(ratio).replace(TIMES, "x") == text


def test_a_sweep_is_one_sentence_and_one_aligned_grid(tmp_path):
    result = benchmark(*sweep([1, 2, 4], a=1, b=2, c=0.5))
    lead, *grid, key = re.search(r"\n\nb\n(.*?)\n\n", printed(result), re.M | re.S)[1].splitlines()
    assert re.fullmatch(
        r"  b wins in all 3 groups: at n=4, it is (2.0|1.99)\d*x \(.*\) as fast as a, with (2|1.99|2.01) s.",
        lead,
    )
    assert [row.split()[-3::2] for row in grid[1:]] == [["▲", "▼"]] * 3
    assert len(set(map(len, grid))) == 1
    assert key.endswith("▲ faster (3), ▼ slower (3).")
    write_markdown(summary_of(result), tmp_path)
    rows = [row for row in (tmp_path / "summary.md").read_text().splitlines() if row[:1] == "|"]
    assert (len(rows), len(set(map(len, rows)))) == (5, 1)


def test_the_worst_regression_of_a_thousand_cells_comes_first():
    groups = sweep(range(1, 501), old=1, new=1)
    groups[300][1] = cell({"v": "new", "n": "301"}, 400)
    text = printed(benchmark(*sweep([1], a=1, b=2), name="fine"), benchmark(*groups, name="many"))
    assert text.index("At n=301, new is slower than old: 0.75") < text.index("b is faster than a")
    assert re.search(r"^ +301 .*▼$", text, re.M)
    assert len(text.splitlines()) < 35


def test_long_labels_keep_the_part_in_which_they_differ():
    labels = [f"cargo run --release --bin {name} measurements.txt" for name in ("1brc", "new_1brc")]
    assert style.shortened(labels, 24) == ["…bin 1brc …", "…bin new_1brc …"]


def test_each_winner_is_named_with_its_place():
    groups = [
        [cell({"v": v, "n": n}, time) for v, time in zip("012", times, strict=True)]
        for n, times in (("1", (1, 2, 3)), ("2", (4, 2, 3)), ("3", (9, 5, 6)))
    ]
    assert "v=1 wins at n=2 and n=3, v=0 at n=1: at n=3, v=1 is 1.80" in printed(benchmark(*groups))
    assert re.search(
        r"v=0 wins: it is (2.0|1.99).* as fast as the next best, v=1", printed(benchmark(groups[0]))
    )


def test_a_lead_that_is_not_sure_says_so():
    close = [cell({"v": v}, time, noise=0.05) for v, time in zip("abc", (4, 1, 1.01), strict=True)]
    assert re.search(r"[bc] wins: .* though [bc] may be as good", printed(benchmark(close)))
    few = [cell({"v": v}, time, rounds=2) for v, time in zip("abc", (1, 0.147, 1), strict=True)]
    text = printed(benchmark(few))
    assert "No clear winner" in text
    assert text.count("inconclusive: needs about 5 rounds") == 2


@pytest.mark.parametrize("kind", [{}, {"find": "best"}])
def test_platforms_are_compared_cell_by_cell(kind):
    numbered = {"round_numbers": list(range(12))}
    groups = [
        [
            cell({"platform": place, "v": v}, time, **numbered)
            for v, time in zip("ab", times, strict=True)
        ]
        for place, times in (("old", (8, 6)), ("new", (4, 2)))
    ]
    found = re.findall(r"v=(\w): new is (\S+)x as fast as old", printed(benchmark(*groups, **kind)))
    assert {v: round(float(ratio), 1) for v, ratio in found} == {"a": 2, "b": 3}


def test_amdahls_limit_is_not_passed_when_another_phase_gets_faster_too():
    before = cell({"v": "a"}, 10, 6, 4, metrics=PHASES, noise=0)
    after = cell({"v": "b"}, 3, 1, 2, metrics=PHASES, noise=0)
    (law,) = summary_of(benchmark([before, after])).tables.frames["amdahl"].to_dict("records")
    assert (law["overall_speedup"], law["rest_speedup"], law["amdahl_limit"]) == (10 / 3, 2, 5)


@pytest.mark.parametrize(("axis", "is_told"), [("v", True), ("threads", False)])
def test_with_regions_a_slower_phase_is_told_unless_threads_are_compared(axis, is_told):
    regions = [[Region(address="r", region="f", location="p.c:3", wall_s=4, sync_s=1)]]
    cells = [
        cell({axis: value}, *times, metrics=PHASES, regions=regions)
        for value, times in (("1", (10, 3, 7)), ("2", (8, 4, 4)))
    ]
    text = printed(benchmark(cells, compare=axis))
    assert ("is faster, but slower in kernel" in text) == is_told
    assert "wastes most is f (p.c:3), which waits for 25% of its time" in text
    assert "speed up" not in text


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.sampled_from([0, 1e-9, 1, 1.004, 3, -1, None]), min_size=3, max_size=3),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(
        [TIME, Metric("rate", "1/s", "higher"), Metric("size", "B"), Metric("q", "", "unknown")]
    ),
    st.sampled_from([{}, {"paired": False}, {"against": "previous"}, {"compare": None}]),
    st.sampled_from([1, 12]),
)
def test_any_values_get_an_answer_in_plain_words(grid, metric, kind, rounds):
    groups = [
        [
            CellResult(axes, skipped="no room")
            if level is None
            else cell(axes, level, metrics=[metric], rounds=rounds)
            for v, level in zip("abc", levels, strict=True)
            for axes in [{"v": v, "n": str(n)}]
        ]
        for n, levels in enumerate(grid)
    ]
    groups = [[one] for group in groups for one in group] if "compare" in kind else groups
    summary = summary_of(benchmark(*groups, **kind))
    assert not re.search(r"\bnan|\binf\b|None|`|  [,.;]", terminal_summary(summary, Path()))
    (answer,) = summary.answers
    assert bool(style.save(lambda: glance(answer))) == bool(answer.view.metrics)


def test_labels_that_come_out_alike_are_numbered():
    labels = [f"{'a' * 30}{middle}{'z' * 30}" for middle in "112"]
    first, again, other = style.shortened(labels, 9)
    assert first == again != other


def test_the_picture_holds_the_baseline_wherever_it_is_listed():
    times = dict(zip("abcdefgh", (1, 2, 3, 4, 5, 6, 99, 7), strict=True))
    cells = [cell({"v": v}, time) for v, time in times.items()]
    (answer,) = summary_of(benchmark(cells, paired=False, against="g")).answers
    assert answer.bars.labels == list("abcdg")


def test_no_stage_is_advised_while_most_of_the_time_is_in_none():
    assert "next, time the 70% that" in printed(
        benchmark([cell({"v": "a"}, 10, 2, 1, metrics=PHASES, noise=0)])
    )
