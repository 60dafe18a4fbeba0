"""Several benchmarks in one run."""

import json
import re

from project import command

NAMED = r"^(?P<name>\w+) took (?P<value>\S+) (?P<unit>\S+)"


def google(*times):
    entries = [
        {"name": name, "run_type": "iteration", "real_time": us, "cpu_time": us, "time_unit": "us"}
        for name, us in times
    ]
    return json.dumps({"benchmarks": entries})


def run(direct, old, new, metrics, expect=0, axis="side", **settings):
    direct.write("old.txt", old)
    direct.write("new.txt", new)
    shape = {
        "matrix": {axis: ["old", "new"]},
        "compare": axis,
        "fail_on": "slower",
        "metrics": metrics,
    }
    direct.configure(b=command(f"cat {{{axis}}}.txt", **shape | settings))
    return direct.run(expect=expect).output


def verdicts(direct, axis="name"):
    rows = direct.table("comparisons", watched="True", control="False")
    return {(row.get(axis), row["metric"]): row["verdict"] for row in rows}


def test_each_benchmark_of_a_reader_gets_its_rows_and_its_verdict(direct):
    old = google(("BM_Pack", 100.25), ("BM_Unpack/8", 40.25))
    new = google(
        ("BM_Unpack/8", 40.25),
        ("BM_Pack", 200.25),
        ("BM_Pack", 500.25),
        ("BM_Pack", 300.25),
        ("BM_Pack", 100.25),
        ("BM_Pack", 400.25),
    )
    assert "FAILED b name=BM_Pack: new is slower" in run(
        direct, old, new, "google-benchmark", 1, control=True
    )
    assert verdicts(direct) == {
        ("BM_Pack", "real_time"): "slower",
        ("BM_Unpack/8", "real_time"): "equivalent",
    }
    repeated = direct.table("samples", side="new", name="BM_Pack", metric="real_time")
    assert {round(float(row["value"]) * 1e6, 6) for row in repeated} == {300.25}
    assert len(direct.table("cells", status="ok")) == 6
    assert direct.table("samples", name="BM_Pack", metric="wall")
    one_metric = {"t": {"reader": "google-benchmark", "metric": "cpu_time"}}
    run(direct, old, new, one_metric, 1, control=True)
    assert verdicts(direct) == {("BM_Pack", "t"): "slower", ("BM_Unpack/8", "t"): "equivalent"}


def test_a_pattern_names_them_and_the_rest_belongs_to_the_whole_run(direct):
    old, new = (
        f"a took {a} ms\nb took 5.000 ms\ntotal {total} ms\n"
        for a, total in (("9.000", "20.000"), ("3.000", "40.000"))
    )
    run(direct, old, new, {"t": NAMED, "all": r"total (?P<value>\S+) (?P<unit>\S+)"}, 1)
    assert verdicts(direct) == {
        ("a", "t"): "faster",
        ("b", "t"): "equivalent",
        ("", "all"): "slower",
    }


def test_one_that_lacks_the_headline_is_gated_too(direct):
    old, new = (
        google(("A", 10.125), ("B", us)).replace('"A",', '"A", "items_per_second": 1000.5,')
        for us in (10.125, 90.125)
    )
    output = run(direct, old, new, "google-benchmark", 1, headline="items_per_second")
    assert "FAILED b name=B: new is slower" in output


def test_each_name_has_its_own_direction(direct):
    old, new = (f"lat took 100.00 ms\nbw took {rate} MB/s\n" for rate in (20, 19))
    assert "FAILED b name=bw" in run(direct, old, new, {"t": NAMED}, 1)


def test_the_names_within_a_phase_of_the_whole_run_are_phases(direct):
    old, new = (f"read took {ms}.00 ms\nsolve took 60.00 ms\ntotal 100.00 ms\n" for ms in (10, 35))
    metrics = {
        "total": r"total (?P<value>\S+) (?P<unit>\S+)",
        "t": {"pattern": NAMED, "phase_of": "total"},
    }
    assert "but slower in t read: 0.28" in run(direct, old, new, metrics)
    shares = {
        row["phase"]: round(float(row["share_percent"]))
        for row in direct.table("phases", side="old")
    }
    assert shares == {"total": 100, "t read": 10, "t solve": 60, "total_remainder": 30}


def test_a_regression_among_many_is_in_the_findings(direct):
    old, new = (
        "".join(f"k{i} took {slow if i == 17 else 1}.000 ms\n" for i in range(30))
        for slow in (1, 3)
    )
    assert "At k17, new is slower" in run(direct, old, new, {"t": NAMED}, fail_on=[], budget=60)


def test_one_that_has_gone_fails_the_gate_and_a_new_one_does_not(direct):
    one, two = "a took 1.000 ms\n", "a took 1.000 ms\nb took 2.000 ms\n"
    assert re.search("new +b +2 ms", run(direct, one, two, {"t": NAMED}))
    gone = run(direct, two, one, {"t": NAMED}, 1, env={"AGAIN": "1"})
    assert "name=b: it was skipped: its output has no benchmark of this name" in gone


def test_single_benchmarks_are_compared_whatever_they_call_themselves(direct):
    run(direct, google(("BM_old", 100.25)), google(("BM_new", 50.25)), "google-benchmark")
    assert verdicts(direct) == {(None, "real_time"): "faster"}


def test_one_that_names_itself_is_compared_with_one_that_does_not(direct):
    rate = "EvtsPerSec[MECalcOnly] (3a) = ( {} ) sec^-1\n"
    old = "NumBlocksPerGrid = 64\n" + rate.format("1.000001e+05")
    run(direct, old, rate.format("2.000001e+05"), {"throughput": {"reader": "mg-check"}})
    assert verdicts(direct) == {(None, "throughput"): "faster"}


def test_the_matrix_may_have_an_axis_called_name(direct):
    both = "a took 1.000 ms\nb took 2.000 ms\n"
    run(direct, both, both, {"t": NAMED}, axis="name")
    assert verdicts(direct, "printed_name") == {("a", "t"): "equivalent", ("b", "t"): "equivalent"}


def test_a_name_that_comes_and_goes_fails_its_cell(direct):
    script = "echo a took 1.0 ms; echo b$KERNELSWEEP_ROUND took 1.0 ms"
    direct.configure(b=command(script, rounds=2, metrics={"t": NAMED}))
    assert "'b0' is printed in some rounds only" in direct.run(expect=1).output
