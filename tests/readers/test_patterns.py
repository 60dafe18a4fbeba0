"""A user's patterns, on imported files and on measured output alike."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep.model.metric import MetricRule, Reading
from kernelsweep.model.sample import Finished
from kernelsweep.readers import searching, text
from kernelsweep.readers.reading import read_sample
from project import command

TIME = r"time: (?P<value>\S+) (?P<unit>\S+)"
SIZES = {"old.out": "# size\n8 21.40\n1024 25.10\n4096 910.0\n", "new.out": "8 0.31\n1024 0.74\n"}
TREE = """Timer        Inclusive
Setup            0.50
Total           10.00
  Diffusion      6.00
    Move         2.00
    Update       3.50
  Energy         3.00
    Move         1.00
"""


@pytest.fixture(params=["imported", "measured"])
def outcome(request, read):
    """The rule's first value, or why there is none."""

    def outcome(output, **rule):
        rules = [MetricRule("x", **rule)]
        if request.param == "imported":
            log = read(output, metrics=rules)
            runs, problem = log.runs, log.problem
        else:
            process = Finished(0, False, 1.0, 0.5, 9, output, "")
            runs, problem = read_sample(Reading(rules=rules), process, {}, {}), None
        return problem or (runs[0].failure.reason if runs[0].failure else runs[0].values[0].number)

    return outcome


def test_matches_that_differ_need_take(outcome):
    output = "solve time: 4 s\nwrite time: 1 s\nread time: 10000 ms\n"
    assert "x matches 3 times, with different values (lines 1 and 2)" in outcome(
        output, pattern=TIME
    )
    takes = {"first": 4, "last": 10, "min": 1, "max": 10, "mean": 5, "median": 4, "sum": 15}
    assert {take: outcome(output, pattern=TIME, take=take) for take in takes} == takes
    assert outcome("time: 4 s\ntime: 4.0 s\n", pattern=TIME) == 4
    assert "give it `take`" in outcome('{"t": 1}\n{"t": 2}\n', json="t")


def test_the_same_text_gives_the_same_value(outcome):
    assert outcome("Solver\r\n  total\u00a01,5 \r\n", pattern=r"Solver\n\s+total (\S+)$") == 1.5
    assert outcome("time: 42.0 s", pattern=TIME) == 42
    assert outcome('{"a": {"t": 4.25}, "b": -nan, "c": [inf]}\n', json="a.t") == 4.25
    assert outcome('{"t": 1}\n[INFO] step\n' * 3000, json="t", take="sum") == 3000


def test_no_pattern_runs_without_a_time_limit(outcome, monkeypatch):
    monkeypatch.setattr(searching, "_BASE_S", 0.05)
    assert "the pattern '((?:a|aa)+)b' is too slow" in outcome(
        "a" * 80 + "\nb\n", pattern="((?:a|aa)+)b"
    )


@pytest.mark.parametrize(
    "line",
    [
        "MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD",
        "application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3",
        "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
        "mpirun noticed that process rank 1 with PID 0 on node n exited on signal 9",
        "srun: error: node1: task 3: Exited with exit code 1",
        "srun: error: node1: tasks 0-3: Terminated",
        "Command exited with non-zero status 2",
        "job.sh: line 3: 77 Killed                  ./solve",
        "Aborted (core dumped)",
        "||Ax-b||_oo/(eps*N)= 3.1e+03 ...... FAILED",
        "State: TIMEOUT (exit code 0)",
        "forrtl: severe (174): SIGSEGV",
        "[  FAILED  ] 2 tests, listed below:",
        "===== 1 failed, 3 passed in 2s =====",
        "67% tests passed, 1 tests failed out of 3",
    ],
)
def test_a_failed_run_is_never_a_time(outcome, line):
    assert "(line 2)" in outcome(f"time: 1 s\n{line}\n", pattern=TIME)
    assert "(line 1)" in outcome(f"{line}\ntime: 1 s\n", pattern=TIME)  # as bash's `time` prints


@pytest.mark.parametrize(
    "line",
    [
        "Aborted transactions: 0",
        "0 tests failed out of 3",
        "Killed: 0",
        "Segmentation faults: 0",
        "srun: job 7 queued",
        "OMPI_MCA_mpi_abort=1",
    ],
)
def test_what_only_looks_like_a_failure(outcome, line):
    assert outcome(f"{line}\ntime: 1 s\n{line}\n", pattern=TIME) == 1


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 999)), min_size=1, max_size=20))
def test_chunks_change_no_match(tmp_path_factory, blocks):
    path = tmp_path_factory.getbasetemp() / "chunks"
    path.write_text("".join("noise\n" * gap + f"begin\nvalue {n}\n" for gap, n in blocks))
    expected = [
        (i, line[6:]) for i, line in enumerate(path.read_text().split("\n"), 1) if "value" in line
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_CHUNK", 7)
        patch.setattr(searching, "_REACH", 20)
        found = list(searching.matches(r"^begin\nvalue (\d+)$", text.Text(path)))
    assert [(match.line, match.groups["value"]) for match in found] == expected


@pytest.mark.parametrize(
    ("pattern", "axes"),
    [(r"^(?P<size>\d+) (?P<value>\S+)$", {}), (r"^\d+ (?P<value>\S+)$", {"size": r"^(\d+) "})],
)
def test_a_table_in_a_log_becomes_cells(bring, pattern, axes):
    metrics = {"latency": {"pattern": pattern, "unit": "us"}}
    found = bring(SIZES, metrics=metrics, axes={"code": "old|new"} | axes, compare="code")
    assert found.rows("comparisons", "size", "ratio") == [
        ("8", pytest.approx(0.31 / 21.4)),
        ("1024", pytest.approx(0.74 / 25.1)),
    ]
    assert found.rows("samples", "value", size="4096") == [(910e-6,)]


def test_an_axis_that_is_printed_after_its_values_is_refused(bring):
    log = {"a.out": "time: 1 s\nthreads 1\ntime: 2 s\nthreads 2\n"}
    found = bring(log, metrics={"t": TIME}, axes={"threads": r"threads (\d+)"})
    assert "the axis threads has several values" in found.text and not found.rows("cells")


def test_named_groups_are_axes_of_measured_cells(direct):
    run = "printf 'size 8: {ms}.00 ms\\nsize 64: 40.00 ms\\n'"
    metrics = {"t": r"size (?P<size>\d+): (?P<value>\S+) (?P<unit>\S+)"}
    direct.configure(b=command(run, matrix={"ms": [10, 20]}, compare="ms", metrics=metrics))
    direct.run()
    ratios = {row["size"]: float(row["ratio"]) for row in direct.table("comparisons", metric="t")}
    assert ratios == pytest.approx({"8": 2, "64": 1})


@pytest.mark.parametrize(("name", "whole", "setup_in"), [("total", 10, None), ("all", 10.5, "all")])
def test_an_indented_tree_becomes_phases(bring, name, whole, setup_in):
    pattern = r"^(?P<indent> *)(?P<name>\S+) +(?P<value>[\d.]+)$"
    found = bring({"qmc.out": TREE}, metrics={name: {"pattern": pattern, "unit": "s"}})
    phases = {phase: rest for phase, *rest in found.rows("phases", "phase", "phase_of", "seconds")}
    assert phases[name][1] == whole
    assert phases["Diffusion/Move"] == ["Diffusion", 2] and phases["Update"] == ["Diffusion", 3.5]
    assert phases["Energy_remainder"] == ["Energy", 2]
    assert phases.get("Setup", [None])[0] == setup_in
    assert found.rows("samples", "value", metric="Setup") == [(0.5,)]


@given(st.text("abé\n", max_size=40), st.lists(st.text("abé", min_size=1, max_size=5)))
def test_the_index_of_pairs_loses_no_word(chunk, words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_WORTH_AN_INDEX", 0)
        assert text.words_in(chunk, words) == [word for word in words if word in chunk]


@pytest.mark.parametrize(
    ("pattern", "printed", "expected"),
    [
        (r"t (?P<value>[\d.]+)", "t 9.5e-05 s", "only 9.5 of the number 9.5e-05"),
        (r"(?P<value>\d+) s", "t 0.25 s", "only 25 of the number 0.25"),
        (r"t.*(?P<value>[\d.]+)", "t 125 s", "only 5 of the number 125"),
        (r"(?P<value>[\d.]+) s", "t 1e-3 s", "only 3 of the number 1e-3"),
        (r"(?P<value>[\d.]+) s", "t 1,234.5 s", "only 234.5 of the number 1,234.5"),
        (r"t (?P<value>\d+)", "t 12,5 s", "only 12 of the number 12,5"),
        (r"^\d+,(?P<value>\d+)", "1024,125", 125),
        (r"^(?P<value>[\d.]+)", "12.5,3.4", 12.5),
        (r"^(?P<value>\d+)", "12,3,4", 12),
        (r"t (?P<value>\d+)", "t 12. Done", 12),
        (r"t (?P<value>\d+)", "t 12.00", 12),
        (r"t\.+(?P<value>\d+)", "t....12", 12),
        (r"t\.(?P<value>\d+)", "t.12", 12),
        (r"(?P<value>[\d.]+)events", "3.5events", 3.5),
        (r"v\d-(?P<value>\S+)", "v1-2.5e1", 25),
    ],
)
def test_a_pattern_may_not_take_a_part_of_a_number(outcome, pattern, printed, expected):
    found = outcome(f"{printed}\n", pattern=pattern, unit="s")
    assert expected in found if isinstance(expected, str) else found == expected
