"""`kernelsweep report` shows what is stored, wherever it was measured."""

import shutil

import pytest

from project import benchmark, command

KEPT = command(
    "sh program.sh {ms}", 60, sources="program.sh", matrix={"ms": [10, 20]}, compare="ms", control=True,
    metrics={"work": r"work: (?P<value>\S+) (?P<unit>\S+)"},
)  # fmt: skip
TABLES = ("samples", "cells", "comparisons", "builds", "history")


@pytest.fixture
def measured(direct):
    direct.write("program.sh", "echo work: $1.00 ms")
    direct.configure(kept=KEPT)
    direct.run()
    return direct


def work(folder):
    return [float(row["value"]) for row in folder.table("samples", metric="work", round="0")]


def tables(folder):
    return [[row | {"reused": None} for row in folder.table(name)] for name in TABLES]


def test_a_copy_of_raw_and_the_configuration_gives_the_same_tables(direct, installed, tmp_path):
    direct.environment["CUDA_VISIBLE_DEVICES"] = ""
    direct.write("program.sh", "echo work: $1.00 ms")
    partly = benchmark("sort", "backend", variant="numpy", backend=["cuda", "native"], log2n=4)
    direct.configure(kept=KEPT, partly=partly, gpu=benchmark("sort", backend="cuda"))
    direct.run()
    copy = type(installed)(tmp_path / "copy")
    for name in ("config", "results/raw"):
        shutil.copytree(direct.folder / name, copy.folder / name)
    copy.at_python_start("import os; os.cpu_count = lambda: 96")
    for options in (["report"], ["run", "report"]):
        assert copy.run(*options).measured == []
        assert tables(copy) == tables(direct)
    assert copy.table("comparisons", metric="work", candidate="20")[0]["verdict"] == "slower"
    assert "matches no file" in copy.run("run", expect=1).output


def test_the_latest_attempt_counts_and_the_others_are_its_history(measured):
    measured.write("program.sh", "echo work: 1$1.00 ms")
    measured.run()
    measured.write("program.sh", "echo work: $1.00 ms")
    measured.run()
    assert work(measured) == [0.01, 0.02, 0.01]
    assert "As stored: measured " in measured.run("report").output
    assert work(measured) == [0.11, 0.12, 0.11]
    assert [row["current"] for row in measured.table("history", ms="10")] == ["False", "True"]


def test_the_configuration_decides_what_is_shown_and_how_it_is_read(measured):
    measured.configure(
        kept=KEPT
        | {"matrix": {"ms": [20, 10]}, "metrics": {"work": {"pattern": r"k: (\S+)", "unit": "s"}}}
    )
    measured.run("report")
    assert work(measured) == [20, 10]
    assert measured.table("comparisons", metric="work")[0]["verdict"] == "faster"

    measured.configure(kept=KEPT | {"matrix": {"ms": [10, 20, 30]}})
    assert measured.run("report", expect=1).output.count("it has not been measured yet") == 1
    # An attempt that lacks an axis of the matrix is of another program.
    measured.configure(kept=KEPT | {"matrix": {"ms": [10, 20], "n": 1}})
    assert measured.run("report", expect=1).output.count("it has not been measured yet") == 2


def test_an_attempt_that_holds_the_whole_group_is_preferred(measured):
    measured.configure(kept=KEPT | {"compare": "", "control": False})
    measured.run()
    measured.configure(kept=KEPT)
    measured.run("report")
    assert len({cell["source"] for cell in measured.table("cells", status="ok")}) == 1


@pytest.mark.parametrize("kept_bytes", [10, -10])
def test_a_damaged_latest_attempt_is_named_and_not_replaced_by_an_older_one(measured, kept_bytes):
    (first,) = (measured.folder / path for path in measured.raw())
    first.with_name(f"000002{first.name[6:]}").write_bytes(first.read_bytes()[:kept_bytes])
    assert "is cut short or was changed" in measured.run("report", expect=1).output
    assert work(measured) == []


def test_an_emptied_attempt_under_a_new_key_is_not_replaced_by_an_older_one(measured):
    before = set(measured.raw())
    measured.write("program.sh", "echo work: 1$1.00 ms")
    measured.run()
    (newest,) = set(measured.raw()) - before
    measured.write(newest, "")
    assert "is cut short or was changed" in measured.run("report", expect=1).output
    assert work(measured) == []


def test_a_skipped_cell_stays_skipped_without_its_sources(direct):
    direct.write("src/program.sh", "true")
    wide = {"threads": [1, 100_000]}
    direct.configure(b=command("sh program.sh", folder="src", sources="program.sh", matrix=wide))
    direct.run()
    shutil.rmtree(direct.folder / "src")
    direct.run("report")
    assert [cell["status"] for cell in direct.table("cells")] == ["ok", "skipped"]


def test_an_attempt_that_is_restored_returns_to_the_history(measured):
    ((path, whole),) = (
        (measured.folder / p, (measured.folder / p).read_bytes()) for p in measured.raw()
    )
    path.write_bytes(whole[:-20])
    assert "Restore it" in measured.run().output
    path.write_bytes(whole)
    assert "Restore it" not in measured.run().output
    assert [row["current"] for row in measured.table("history", ms="10")] == ["False", "True"]


def test_cuda_results_of_the_former_defaults_are_shown_as_they_were_measured(installed):
    installed.with_emulated_gpu()
    cell = {"backend": "cuda", "log2n": 4, "repeats": 1}
    installed.configure(gpu=benchmark("sort", variant="fused", block=512, **cell))
    installed.run("run")
    installed.configure(gpu=benchmark("sort", **cell))
    installed.run("report")
    (row,) = installed.table("cells")
    assert (row["status"], row["variant"], row["block"]) == ("ok", "fused", "512")
