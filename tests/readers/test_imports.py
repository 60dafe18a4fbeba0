"""Logs that users already have."""

import csv
import io
import json
import re
import tracemalloc

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep.analysis.tables import aggregate
from kernelsweep.campaign.imports import ImportSettings, resolve
from kernelsweep.cli import main
from kernelsweep.model.failure import Cause
from kernelsweep.model.metric import ImportRules, MetricRule
from kernelsweep.readers.files import read_log
from kernelsweep.readers.imports import imported
from kernelsweep.readers.registry import installed_readers
from kernelsweep.report.answers import answer
from kernelsweep.report.ratios import TIMES
from kernelsweep.report.summary import answer_lines
from kernelsweep.report.view import views
from project import REPOSITORY, SHARED, needs_shared

FIXTURES = {path.stem: path for path in sorted((REPOSITORY / "tests/logs").iterdir())}
LOGS = SHARED / "logs"
EXPECTED = json.loads((LOGS / "expected.json").read_text()) if LOGS.exists() else {}
NOT_IMPORTED = {
    "bitonic/job_submissions.txt": "no reader knows",
    "maqao/global_metrics.csv": "no reader knows",
}


def values_of(log):
    return {
        (v.metric.name, v.line, v.number, v.metric.unit)
        for run in log.runs
        if not run.failure
        for v in (*run.values, *run.extras)
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bitonic", [("sorting", 7, 0.015, "s"), ("transfer", 6, 0.0095, "s")]),
        ("mg-check", [("throughput", 1, 250000, "1/s")]),
        ("mg-tput", [("throughput", 4, 150000, "1/s"), ("cycles", 6, 1234567, "")]),
        (
            "madevent",
            [
                ("Fortran PDFs throughput", 4, 4000, "1/s"),
                ("CudaCpp MEs throughput", 5, 400, "1/s"),
            ],
        ),
        ("gridpack-summary", [("outside the program", 2, 20.25, "s"), ("events", 1, 125, "")]),
        ("gridpack-output", [("PROGRAM TOTAL", 2, 3.75, "s"), ("outside the program", 4, 1, "s")]),
        ("maqao", [("exec:0x10 a.c:10 sync", 5, 0.625, "s")]),
        ("epcc", [("overhead", 3, -1.25e-7, "s")]),
        ("ncu", [("Duration", 8, 1.225e-5, "s"), ("Elapsed Cycles", 7, 12500, "cycle")]),
        ("ncu-csv", [("gpu__time_duration.sum", 3, 1.225e-5, "s")]),
        ("hyperfine", [("wall", 3, 1.1875, "s"), ("wall mean", 1, 1.125, "s")]),
        ("google-benchmark", [("real_time", 2, 0.00025, "s"), ("real_time mean", 3, 0.00026, "s")]),
        ("nvbench", [("nv/cold/time/gpu/mean", 3, 0.00125, "s")]),
        ("osu", [("latency", 5, 1.5e-6, "s")]),
        ("perf-stat", [("elapsed", 8, 1.2525, "s"), ("page-faults", 5, 1125, "count")]),
        ("pytest-benchmark", [("time", 4, 0.002, "s"), ("time median", 3, 0.0015, "s")]),
        ("snakemake-benchmark", [("wall", 2, 12.5, "s"), ("max_uss", 2, 290.75 * 2**20, "B")]),
        ("csv", [("time", 3, 1.25025, "s")]),
    ],
)
def test_each_format_is_known_by_its_content(read, name, expected):
    log = read(FIXTURES[name].read_bytes())
    assert (log.format, log.problem) == (name, None)
    assert set(expected) <= values_of(log)


def test_every_reader_has_a_fixture():
    assert set(FIXTURES) == set(installed_readers())


@pytest.mark.parametrize("name", FIXTURES)
def test_line_ends_marks_and_stray_bytes_change_no_value(read, name):
    clean = FIXTURES[name].read_bytes()
    coloured = b"".join(
        b"\x1b[1;32m" + line.replace(b" ", b"\x1b[0m ", 1) + b"\x1b[0m\n"
        for line in clean.splitlines()
    )
    stray = b"".join(clean[i : i + 50] + b"\xff" for i in range(0, len(clean), 50))
    saved = (clean.decode().encode(encoding) for encoding in ("utf-8-sig", "utf-16"))
    for changed in (clean.replace(b"\n", b"\r\n"), *saved, coloured, stray):
        assert values_of(read(changed)) == values_of(read(clean))
    if FIXTURES[name].suffix != ".json":
        noisy = read(clean.replace(b"\n", b"\nWARNING: a library says 42\n"))
        assert {v[::2] for v in values_of(noisy)} == {v[::2] for v in values_of(read(clean))}


@pytest.mark.parametrize(
    "name", sorted(set(FIXTURES) - {"csv", "snakemake-benchmark"})
)  # whose last line often has no end
def test_a_cut_at_any_byte_changes_no_value(read, name):
    whole = FIXTURES[name].read_bytes()
    complete = values_of(read(whole))
    for size in range(len(whole)):
        assert values_of(read(whole[:size])) <= complete, whole[:size]


@given(
    st.sampled_from(sorted(FIXTURES)),
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 9), st.binary(max_size=4))),
)
def test_no_damage_crashes_a_reader(read, name, edits):
    content = bytearray(FIXTURES[name].read_bytes())
    for at, removed, added in edits:
        content[at : at + removed] = added
    log = read(bytes(content))
    assert log.runs or log.problem


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("slurmstepd: error: *** JOB 1 ON n CANCELLED AT 2025 DUE TO TIME LIMIT ***", "time limit"),
        ("slurmstepd: error: *** JOB 1 ON n CANCELLED AT 2025 ***", "cancelled"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=1.batch", "out of memory"),
        ("job.sh: line 3: 7 Segmentation fault", "crashed: Segmentation fault"),
        (
            "[Timing] Sorting : 1 [msec]\n[Validation] Results validation ... [FAILED]",
            "validation failed",
        ),
    ],
)
def test_a_run_that_died_fails_and_the_one_before_it_counts(read, ending, reason):
    first, second = read(
        f"{FIXTURES['bitonic'].read_text()}[Log]: Code version: V2\n{ending}\n"
    ).runs
    assert (first.failure, first.values[0].resolution) == (None, 0.001)
    assert reason in second.failure.reason


@pytest.mark.parametrize(
    "text",
    [
        "Timings of May\n\nVariant;Size;Time [ms]\nold;1000;12,5\n;;\nnew;1000;1.250,25",
        'variant\tsize\ttime_ms\nold\t1000\t12.5\nnew\t1000\t"1,250.25"\nTotal\t\t1262.75\n',
        "variant,size,metric,value,unit\nold,1000,time,0.0125,s\nnew,1000,time,1250.25,ms\n",
        'variant,size,time (ms),Notes\nold,"1,000",12.5,"two\nlines"\nnew,1000.0,1250.25,\n',
        "size,variant,time\n,,[ms]\n1000,old,\uff11\uff12.5\n1000,new,1250.25\n",
        "sep=,\nvariant, size, time\nold, 1000, 12.5 ms\nnew, 1000, 1.25025 s\n",
    ],
)
def test_spreadsheets_as_people_save_them(read, text):
    found = [(run.axes, run.values[0].metric.name, run.values[0].number) for run in read(text).runs]
    assert found == [
        ({"variant": v, "size": "1000"}, "time", t) for v, t in (("old", 0.0125), ("new", 1.25025))
    ]


def test_a_label_in_another_letter_case_is_the_same_label(read):
    runs = read("v,time (s)\nOld,1\nold,2\nold,3\n").runs
    assert [run.axes["v"] for run in runs] == ["old"] * 3


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("madevent", r"for +\d+ events", "for 0 events"),
        ("madevent", r"for +\d+ events", f"for {'9' * 30} events"),
        ("madevent", r"[\d.]+s for", "1e999s for"),
        ("csv", r"(?s).+", "v,time (s)\na,1e308\nb,1e-320\n"),
    ],
)
def test_what_fuzzing_found(read, name, old, new):
    log = read(re.sub(old, new, FIXTURES[name].read_text()))
    (view,) = views(aggregate([imported(resolve("x", ImportSettings(files="-")), [log])]))
    assert "inf" not in " ".join(answer_lines(answer(view)))
    assert view.measured["rounds"].tolist() == [1] * len(log.runs)


def test_a_spreadsheets_last_number_is_never_taken_for_whole_when_cut(read):
    whole = "v,time (s)\na,10.25\nb,11.50\nc,12.75"
    last = read(whole).runs[-1]
    assert (last.values[0].number, last.doubt, last.failure) == (12.75, None, None)
    for missing in range(1, 5):
        assert "may be cut short" in read(whole[:-missing]).runs[-1].failure.reason
    assert "may be cut short" in read("v,time (s)\na,1200\nb,95").runs[-1].doubt


def test_a_lab_spreadsheet(read):
    runs = read(
        "name,date,time_s,status\nparse,1/2,1:02.5,ok\nsum,1/3,7,ok\nb,1/3,1,FAILED\nc,1/4,timeout,\n"
    ).runs
    assert [run.axes for run in runs] == [{"name": name} for name in ("parse", "sum", "b", "c")]
    assert [run.failure.reason if run.failure else run.values[0].number for run in runs] == [
        62.5,
        7,
        "line 4 says 'FAILED'",
        "line 5 says 'timeout'",
    ]


def test_a_crash_after_the_values_is_not_lost(read):
    rules = [MetricRule("t", r"real (\S+)")]
    assert read("Killed a stale server\nreal 1m2.500s\n", metrics=rules).runs[0].failure is None
    (run,) = read("real 1m2.500s\nSegmentation fault\n", metrics=rules).runs
    assert (run.values, run.failure.reason) == ([], "it crashed: Segmentation fault (line 2)")
    runs = read(FIXTURES["bitonic"].read_text() + "Segmentation fault\n").runs
    assert [bool(run.failure) for run in runs] == [False, True]


def test_a_madevent_run_that_disagrees_with_fortran_is_in_doubt(read):
    mismatch = "ERROR! xsec from fortran (1.0) and cpp (1.1) differ by more than 1E-15\n"
    run, comparison = read(FIXTURES["madevent"].read_text() + mismatch).runs
    assert "disagrees with Fortran" in run.doubt
    assert comparison.failure.cause is Cause.WRONG_ANSWER


def test_a_hyperfine_scan_keeps_its_commands_apart_from_its_parameters(read):
    results = [
        {"command": f"{tool} -j{n} x1", "parameters": {"threads": n}, "times": [1]}
        for n in ("1", "2")
        for tool in ("make", "ninja")
    ]
    assert [run.axes for run in read(json.dumps({"results": results})).runs] == [
        {"command": f"{tool} -j{{threads}} x1", "threads": n}
        for n in "12"
        for tool in ("make", "ninja")
    ]


def test_an_ambiguous_spreadsheet_is_refused(read):
    assert "is not closed" in read('v,time (s)\n"a,1\nb,2\n').problem
    assert "line 2, time: the comma in '1,234'" in read('v,time (s)\na,"1,234"\n').problem
    assert "line 2 has 3 columns" in read("v,time (s)\na,1,5\n").problem


def test_a_number_cut_short_is_not_read_by_a_users_pattern(read):
    rules = [MetricRule("t", r"took (\d+)")]
    assert read("took 125\n", metrics=rules).runs[0].values[0].number == 125
    assert not read("took 12", metrics=rules).runs


def test_a_long_log_is_streamed(tmp_path):
    path = tmp_path / "long.out"
    path.write_text(
        "x" * 30_000_000
        + "\n"
        + "make: Nothing to be done\n" * 50_000
        + FIXTURES["bitonic"].read_text()
    )
    tracemalloc.start()
    (run,) = read_log(path, ImportRules()).runs
    assert tracemalloc.get_traced_memory()[1] < 25e6
    tracemalloc.stop()
    assert run.values[0].line == 50_008


def test_the_parse_command():
    done = CliRunner().invoke(
        main, ["parse", str(FIXTURES["bitonic"]), str(REPOSITORY / "LICENSE")]
    )
    (row,) = (row for row in csv.DictReader(io.StringIO(done.stdout)) if row["metric"] == "sorting")
    assert [row[name] for name in ("variant", "log2n", "value", "unit", "resolution", "line")] == [
        "V1",
        "10",
        "0.015",
        "s",
        "0.001",
        "7",
    ]
    assert (done.exit_code, "LICENSE: no reader knows" in done.stderr) == (1, True)


@needs_shared
@pytest.mark.parametrize("name", EXPECTED or ["none"])
def test_real_logs(name):
    rules = ImportRules()
    if name.startswith("bitonic-other"):
        patterns = (
            ["Sorting Time"]
            if "case" in name
            else [
                r"\[qsort\] Execution Time",
                r"internal time\] Execution Time",
                r"V0\] Execution Time",
            ]
        )
        rules = ImportRules(
            metrics=[MetricRule(p, rf"{p}: (?P<value>\S+) (?P<unit>\w+)") for p in patterns]
        )
    log, expected = read_log(LOGS / name, rules), EXPECTED[name]
    if name in NOT_IMPORTED:
        assert NOT_IMPORTED[name] in log.problem and not log.runs
        return
    without_numbers = name.startswith("ncu/text_") and "heat" not in name
    assert (
        sum(without_numbers or bool(run.values and not run.failure) for run in log.runs)
        == expected["runs"]
    )
    found = values_of(log)
    for value in expected["values"]:
        if (
            "count" in value.get("derived", "")
            or (value["value"] is None and without_numbers)
            or "lines" in value["label"]
        ):
            continue
        scale = {"m^2": 1e40}.get(value["unit"], 1)
        near = [n for _, line, n, unit in found if line == value.get("line", line)]
        near += [n / 100 for _, line, n, unit in found if unit == "%"]
        near += [2 ** int(run.axes["log2n"]) for run in log.runs if "log2n" in run.axes]
        assert any(n == pytest.approx(value["value"] * scale, rel=1e-9) for n in near), value


@needs_shared
def test_the_published_findings_come_from_the_general_analyses(direct):
    files = {
        "sorts": "bitonic/slurm-*.out",
        "dy": "gridpack/dy4j_summary.txt",
        "stages": "madevent/*one_run.txt",
        "commits": "mg-check/ggttgg_*.txt",
        "miniqmc": "maqao/*.txt",
    }
    direct.write(
        "config/config.yaml",
        json.dumps({"imports": {name: str(LOGS / glob) for name, glob in files.items()}}),
    )
    direct.run()
    for finding in (
        f"V1 wins in all 11 groups: at 2^30 keys, it is 1.58{TIMES} as fast as V0 in sorting",
        "outside the program grows: 162 s on fortran, ",
        "182 s on 512y, ",
        "289 s on cuda.",
        "fortran produced 81 events against 195",
        "outside the kernel is Fortran UpdateScaleCouplings, at 17% of the kernel",
        f"ggttgg_b985377e.txt is 1.014{TIMES} as fast as ggttgg_7d63addb.txt, which one run each cannot confirm",
        "At 2 ranks, 48 threads",
        "2.4% overhead between threads, and balancing them would gain 2%. The loss lies elsewhere: it is only 0.386",
    ):
        assert finding in direct.report
    (transfer,) = direct.table("phases", variant="V1", log2n="30", phase="transfer")
    assert f"({float(transfer['share_percent']):.0f}%)" in direct.report
    assert float(transfer["share_percent"]) == pytest.approx(50, abs=5)


def test_a_phase_needs_its_totals_unit(bring):
    metrics = {"total": r"total (?P<value>\S+) (?P<unit>ms)"}
    metrics["sort"] = {"pattern": r"sort (?P<value>\S+) ms", "phase_of": "total"}
    text = bring({"a.log": "total 8 ms\nsort 7 ms\n"}, metrics=metrics).text
    assert "sort is a phase of total, but their units are none and s" in text


def test_two_folders_show_their_worst_loss_and_any_beside_the_headline(bring):
    def table(slow, late):
        rows = (f"k{i},{80 if i == slow else 100}.0,{45 if i == late else 50}.0" for i in range(30))
        return "\n".join(["name,kernel (GB/s),whole (GB/s)", *rows, ""])

    files = {"new/t.csv": table(slow=25, late=3), "old/t.csv": table(None, None)}
    settings = {"axes": {"commit": "(old|new)/"}, "compare": "commit"}
    text = bring(files, **settings).text.replace(TIMES, "x")
    assert re.search("new against old, in 30 common cells .* at worst 0.800x, at k25", text)
    assert re.search("^ +k25 .* 0.800x$", text, re.M)
    assert "Loss at name=k3: 0.900x in whole" in text
    assert "at k3" in bring(files, headline="Whole", **settings).text
    assert "Did you mean 'whole'" in bring(files, headline="wohle", **settings).text


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "mac_roman", "utf-16"])
@pytest.mark.parametrize(
    "text", ["v,Time (µs)\na,1.5\n", "v;time\na;1.5µs\n", "µsec,v\n1.5,a\n", "v,time_µs\na,1.5\n"]
)
def test_microseconds_in_another_encoding_never_become_seconds(read, text, encoding):
    assert read(text).runs[0].values[0].number == 1.5e-6
    assert "Save it as UTF-8" in read(text.encode(encoding)).problem
    assert read("v,time (s)\naprès,1.5\n".encode(encoding)).runs[0].values[0].number == 1.5


WIDE = "size,Fortran (ms),CUDA (ms),peak (MB)\n1,8,4,3\n2,,5,3\n4,30,6,3\n"


@pytest.mark.parametrize("asked", [{"compare": "Column"}, {"against": "fortran"}])
def test_a_table_with_a_column_for_each_variant(bring, asked):
    found = bring({"t.csv": WIDE}, **asked)
    assert found.rows("comparisons", "size", "baseline", "candidate", "ratio") == [
        ("1", "fortran", "cuda", pytest.approx(0.5)),
        ("4", "fortran", "cuda", pytest.approx(0.2)),
    ]
    assert found.rows("samples", "column", "value", size="2") == [("cuda", 0.005)]


def test_a_constant_column_is_not_the_one_compared(bring):
    found = bring({"t.csv": "process,backend,time (s)\np,none,4\np,avx2,1\np,avx2,#N/A\n"})
    assert found.rows("comparisons", "candidate", "ratio") == [("avx2", 0.25)]
    assert "line 4 has no value" in found.text


@pytest.mark.parametrize(("mean", "is_doubted"), [("1.0001", False), ("2.0", True)])
def test_a_commit_that_changes_the_matrix_element_is_doubted(bring, mean, is_doubted):
    log = "EvtsPerSec[MECalcOnly] (3a) = ( {}e+05 ) sec^-1\nMeanMatrixElemValue = ( {} +- 0.1 ) GeV^0\n"
    files = {"old/log": log.format(1.0, 1.0), "new/log": log.format(1.1, mean)}
    text = bring(files, axes={"commit": "(old|new)/"}, compare="commit").text
    assert ("mean_me runs from 1 to 2" in text, "Doubtful" in text) == (is_doubted, is_doubted)


def test_a_grid_names_every_axis_in_which_its_rows_differ(bring):
    rows = [
        f"{v},{process},{precision},{n},1"
        for process, precision, n in (
            ("ee", "double", 1),
            ("tt", "double", 2),
            ("ttg", "single", 3),
        )
        for v in "ab"
    ]
    text = bring({"t.csv": "\n".join(["v,process,precision,n,time (s)", *rows, ""])}).text
    assert re.search(r"^ +ttg ", text, re.M)
    assert "also differ in precision, n." in text


def test_a_profile_lists_its_kernels_from_the_longest(bring):
    header = (
        '"ID","Process ID","Process Name","Kernel Name","Metric Name","Metric Unit","Metric Value"'
    )
    launches = [*((f"k{i}", 1) for i in range(20)), ("once", 5), *[("often", 2)] * 3]
    rows = [f'"{i}","1","p","{k}","Duration","usecond","{t}"' for i, (k, t) in enumerate(launches)]
    text = bring({"p.csv": "\n".join([header, *rows, ""])}).text
    assert re.findall(r"^ +(\w+) +(\d) +(\d) µs", text, re.M)[:2] == [
        ("often", "3", "6"),
        ("once", "1", "5"),
    ]
