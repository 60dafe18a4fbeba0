"""What tools' files hold besides the plain case."""

import json

import pytest

from project import REPOSITORY


def fixture(name):
    return next((REPOSITORY / "tests/logs").glob(f"{name}.*")).read_text()


def numbers(run):
    return {value.metric.name: value.number for value in run.values}


def hyperfine(*results):
    return json.dumps({"results": [{"command": c, "times": times} for c, times in results]}) + "\n"


def google(*entries):
    return json.dumps({"benchmarks": [{"time_unit": "us", "cpu_time": 1} | e for e in entries]})


def test_a_command_that_comes_twice_and_a_second_document(bring):
    found = bring({"a.json": hyperfine(("x", [2, 2]), ("x", [1])) + hyperfine(("y", [3]))})
    assert found.rows("cells", "command", "rounds") == [("x", 2), ("x", 1), ("y", 1)]
    cut = bring({"a.json": hyperfine(("x", [2])) + hyperfine(("y", [3]))[:-9]})
    assert "the JSON from line 2 is cut short" in cut.text


def test_json_on_one_long_line(read):
    assert len(read(hyperfine(("x" * 5_000_000, [1, 2]))).runs) == 2


def test_hyperfines_other_layouts(read):
    table = "command;mean;stddev;median;user;system;min;max;parameter_n\n"
    table += "sleep 2;2,5;0;2,25;0;0;2;3;2\nsleep 4;4,5;0;4,25;0;0;4;5;4\n"
    each = [
        {"time_wall_clock": {"value": n + 0.25, "unit": "second"}, "exit_code": 0} for n in (2, 4)
    ]
    results = [
        {"command": f"sleep {n}", "parameters": {"n": {"value": n}}, "measurements": [one]}
        for n, one in zip("24", each, strict=True)
    ]
    for content in (table, json.dumps({"schema_version": 2, "results": results})):
        assert [(run.axes, numbers(run)) for run in read(content).runs] == [
            ({"command": "sleep {n}", "n": n}, {"wall": int(n) + 0.25}) for n in "24"
        ]


def test_google_benchmarks_counters_aggregates_and_table(read, bring):
    (run,) = read(google({"name": "a", "real_time": 745.5, "iterations": 9, "misses": 1825})).runs
    assert numbers(run) == {"real_time": 745.5e-6, "cpu_time": 1e-6, "misses": 1825}
    table = 'a banner\nname,iterations,real_time,cpu_time,time_unit,label,"misses"\n"a",9,745.5,1,us,,1825\n'
    assert numbers(read(table).runs[0]) == numbers(run)
    files = {
        f"{name}.json": google(
            *(
                {"name": f"a_{kind}", "run_name": "a", "run_type": "aggregate", "aggregate_name": kind, "real_time": t}
                for kind, t in (("mean", 1), ("median", time), ("stddev", 1))
            )
        )
        for name, time in (("before", 40.5), ("after", 81))
    }  # fmt: skip
    assert bring(files).rows("comparisons", "ratio", metric="real_time") == [(2,)]


@pytest.mark.parametrize(
    ("tag", "summaries"),
    [
        ("cpu_only/time/cpu", [{"tag": "nv/cpu_only/time/cpu/mean", "hint": "duration",
                                "data": [{"name": "value", "value": "0.5"}]}]),
        ("cold/time/gpu", {"Average GPU Time (Cold)": {"hint": {"value": "duration"}, "value": {"value": "0.5"}}}),
    ],
)  # fmt: skip
def test_nvbench_without_a_gpu_and_in_its_older_layout(read, tag, summaries):
    state = {"device": 0, "axis_values": None, "summaries": summaries}
    (run,) = read(
        json.dumps({"devices": [], "benchmarks": [{"name": "a", "states": [state]}]})
    ).runs
    assert (numbers(run), run.values[0].metric.unit) == ({f"nv/{tag}/mean": 0.5}, "s")


def test_ncu_in_another_locale_and_with_a_name_twice(read):
    rows = [
        ("Elapsed Cycles", "cycle", "17.276"), ("Memory Throughput", "%", "61,50"),
        ("Duration", "usecond", "12,34"), ("Memory Throughput", "Gbyte/s", "1.020,25"),
    ]  # fmt: skip
    head = "".join(fixture("ncu").splitlines(keepends=True)[:3])
    table = "".join(
        f"    {n:20} {u:>11} {v:>12}\n" for n, u, v in [("-" * 20, "-" * 11, "-" * 12), *rows]
    )
    assert numbers(read(head + table).runs[0]) == {
        "Duration": 12.34e-6, "Elapsed Cycles": 17276, "Memory Throughput": 61.5,
        "Memory Throughput (B/s)": 1020.25e9,
    }  # fmt: skip


def test_ncus_older_summary(read):
    (run,) = read(
        "  blur(float *), Block Size 256, Grid Size 64, Device 0, 3 invocations \n"
        "    Section: GPU Speed Of Light Throughput\n"
        "    Metric Name            Metric Unit Minimum   Maximum   Average     \n"
        "    ---------------------- ----------- --------- --------- ------------\n"
        "    gpu__time_duration.sum usecond     20.000000 22.000000 21.000000   \n"
    ).runs
    assert (run.axes["kernel"], run.values[0].number) == ("blur(float *)", 21e-6)


def test_perf_in_another_locale_as_fields_and_after_a_crash(read):
    clean = fixture("perf-stat")
    german = clean.translate({ord(","): ".", ord("."): ","})
    assert numbers(read(german).runs[0]) == numbers(read(clean).runs[0])
    fields = "1250.25,msec,task-clock,125,100.00,,\n<not supported>,,cycles,0,100.00,,\n1125,,faults,125,100.00,,\n"
    log = read(fields * 2)
    assert [numbers(run) for run in log.runs] == [{"task-clock": 1.25025, "faults": 1125}] * 2
    assert log.notes == ["perf did not count cycles"]
    runs = read(f"{clean}./solve: Segmentation fault\n{clean}{clean}").runs
    assert [bool(run.failure) for run in runs] == [False, True, False]
    assert "intervals (-I)" in read("     1.001048308,19,,cycles,2,100.00,,\n").problem


def test_an_aborted_osu_table_has_no_time_and_a_cut_row_is_named(read):
    table = fixture("osu")
    runs = read(f"{table}MPI_ABORT was invoked on rank 1\n{table}").runs
    assert [bool(run.failure) for run in runs] == [True, True, False, False]
    assert "line 5 has no line end" in read(table[:-2]).notes[0]


def test_snakemakes_extended_files(read):
    table = "s\th:m:s\tmax_rss\trule_name\twildcards\n1.5000\t0:00:01\tNA\tsort\t{'n': '10'}\n"
    lines = '{"s": 1.5, "h:m:s": "0:00:01", "max_rss": "NA", "rule_name": "sort", "wildcards": {"n": "10"}}\n'
    for content in (table, lines):
        (run,) = read(content).runs
        assert (run.axes, numbers(run)) == ({"n": "10", "rule_name": "sort"}, {"wall": 1.5})


def test_what_is_no_log_is_named(read):
    raw = next((REPOSITORY / "tests/raw-format-2").rglob("*.jsonl"))
    assert "`kernelsweep report` opens" in read(raw.read_bytes()).problem
    assert read("").problem == "it is empty"
    assert "no header" in read("5,1,0.25\n5,2,0.5\n").problem
