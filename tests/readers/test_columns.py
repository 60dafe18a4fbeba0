"""What each column of a table is taken for."""

import pytest


def first_run(read, titles, *cells, **rules):
    rows = "".join(f"{name},{cell}\n" for name, cell in zip("abc", cells, strict=False))
    log = read(f"variant,{titles}\n{rows}", **rules)
    return log.problem or log.runs[0]


@pytest.mark.parametrize(
    ("title", "name", "number", "unit"),
    [
        ("elapsedMs", "elapsed", 0.002, "s"),
        ("ELAPSEDMS", "elapsed", 0.002, "s"),
        ("total_time_ms", "total_time", 0.002, "s"),
        ("Kernel Time [us]", "kernel time", 2e-6, "s"),
        ("time-in-seconds", "time", 2, "s"),
        ("GPUTimeNs", "gputime", 2e-9, "s"),
        ("time_s_min", "time_min", 2, "s"),
        ("latency_us_p99", "latency_p99", 2e-6, "s"),
        ("ns_per_op", "ns_per_op", 2e-9, "s"),
        ("bandwidth_gb_s", "bandwidth", 2e9, "B/s"),
        ("GFLOPS", "gflops", 2e9, "1/s"),
        ("avg_rows_per_sec", "avg_rows_per_sec", 2, "1/s"),
        ("ExecutionTime", "executiontime", 2, ""),
    ],
)
def test_a_title_in_any_style(read, title, name, number, unit):
    (value,) = first_run(read, title, "2.0", "3.0").values
    assert (value.metric.name, value.number, value.metric.unit) == (name, number, unit)


@pytest.mark.parametrize(
    ("role", "title", "cells"),
    [
        ("axis", "size_mb", "64 128"),
        ("axis", "timeout_s", "10 20"),
        ("axis", "time_steps", "100 200"),
        ("axis", "time_step", "0.001 0.001"),
        ("axis", "runtime", "openmp tbb"),
        ("axis", "density", "0.125 0.03125"),
        ("axis", "iteration", "100 1000"),
        ("axis", "run", "cold warm"),
        ("axis", "vectorised", "true false"),
        ("axis", "source", "disk network"),
        ("value", "max_uss", "310.25 290.75"),
        ("value", "speedup", "1.00 4.00"),
        ("value", "stddev", "0.1 0.2"),
        ("value", "peakMemoryMB", "64 128"),
        ("value", "unheard_of", "0.7312 0.2941"),
        ("neither", "result", "PASSED PASSED"),
        ("neither", "iteration", "0 1"),
        ("neither", "run_id", "17 42"),
        ("neither", "start_time", "12:01:02 12:01:09"),
        ("neither", "when", "2026-01-02 2026-01-03"),
    ],
)
def test_a_role_follows_from_the_title_and_the_values(read, role, title, cells):
    run = first_run(read, f"{title},time_ms", *(f"{cell},2.5" for cell in cells.split()))
    assert (run.values[0].number, run.failure) == (0.0025, None)
    assert (len(run.axes) - 1, len(run.values) - 1) == (role == "axis", role == "value")
    assert all(value.metric.unit != "s" for value in run.values[1:])


@pytest.mark.parametrize(
    ("title", "bad", "good"),
    [
        ("result", "FAILED", "PASSED"),
        ("correct", "false", "true"),
        ("exit_code", "139", "0"),
        ("verified", "0", "1"),
        ("timed_out", "True", "False"),
        ("failed", "1", "0"),
        ("success", "0.0", "1.0"),
        ("error", "CUDA out of memory", ""),
        ("State", "RUNNING", "COMPLETED"),
        ("status", "skipped", "ok"),
    ],
)
def test_a_row_that_failed_has_no_time(read, title, bad, good):
    runs = read(f"v,{title},time_ms\na,{bad},1.5\nb,{good},2.5\n").runs
    assert [(bool(run.failure), len(run.values)) for run in runs] == [(True, 0), (False, 1)]


def test_a_column_of_units_and_the_terminals_account(bring):
    found = bring({"t.csv": "rep,variant,time,time_unit\n1,naive,1.5,s\n1,tiled,300.0,ms\n"})
    assert found.rows("comparisons", "ratio") == [(pytest.approx(0.2),)]
    assert "metrics: time; axes: variant; units: time_unit; ignored: rep." in found.text


def test_keys_say_it_outright(bring):
    table = {"t.csv": "k,host,cpu,gpu\n4,a,1.50,0.25\n4,b,2.50,0.75\n"}
    assert "no title names a time or a rate (k, host, cpu, gpu)" in bring(table).text
    found = bring(table, columns={"GPU": "ms", "cpu": "s", "host": "ignore"})
    assert found.rows("samples", "k", "metric", "value") == [
        ("4", "gpu", 0.00025), ("4", "gpu", 0.00075), ("4", "cpu", 1.5), ("4", "cpu", 2.5),
    ]  # fmt: skip
    assert (
        "no column 'gpus'. Did you mean 'gpu'?"
        in bring(table, columns={"cpu": "s", "gpus": "s"}).text
    )


def test_what_is_left_out_is_named(bring):
    found = bring({"t.csv": "v,cpu_ms,gpu_ms\na,1.5,-1\nsecond batch\nb,2.5,1.0\nTotal,4.0,\n"})
    assert found.rows("samples", "value") == [(0.0015,), (0.0025,), (0.001,)]
    for remark in ("the -1 on line 2", "remarks left out, from line 3", "line 5 is left out"):
        assert remark in found.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n,time (hours)\n1,2:30\n", [({"n": "1"}, 9000)]),
        ("n,time (h:mm)\n1,2:30\n", [({"n": "1"}, 9000)]),
        ("n,time (s)\n1,1.2 ± 0.1\n", [({"n": "1"}, 1.2)]),
        ("run,time_s\n#1,1.5\n#2,2.5\n", [({}, 1.5), ({}, 2.5)]),
        ("run,time_s\n1,1.5\n2,2.5\nMean,2.0\nStd Dev,0.7\n", [({}, 1.5), ({}, 2.5)]),
        ("op,time_s\nscan,1.5\nmax,2.5\n", [({"op": "scan"}, 1.5), ({"op": "max"}, 2.5)]),
        (
            "v,n,time_s\na,1,1.5\n,2,2.5\n",
            [({"v": "a", "n": "1"}, 1.5), ({"v": "a", "n": "2"}, 2.5)],
        ),
    ],
)
def test_as_people_keep_a_spreadsheet(read, text, expected):
    assert [(run.axes, run.values[0].number) for run in read(text).runs] == expected


def test_versions_keep_their_order(bring):
    found = bring({"t.csv": "version,time_s\n1.8,1.0\n1.9,2.0\n1.10,8.0\n"}, against="previous")
    assert found.rows("comparisons", "candidate", "ratio") == [("1.9", 2), ("1.10", 4)]
