"""Which commit did it: `against`, `rev: A..B`, `find: changes`, and what differs between two builds."""

import re
import shutil
import subprocess
import sys

import pytest

from kernelsweep.measure import counters
from project import command, needs

WORK = {"work": r"work: (?P<value>\S+) (?P<unit>\S+)"}


def git(folder, *words):
    named = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", "-C", folder, *named, *words], text=True).strip()


def commit_each(direct, times, first=0):
    """None is a commit that does not build. Returns the commits."""
    commits = []
    for number, ms in enumerate(times, first):
        text = f"echo work: {ms}.000 ms # {number}" if ms else f"if # {number}"
        folder = direct.write("project/run.sh", text).parent
        git(folder, "init", "--quiet")
        git(folder, "add", ".")
        git(folder, "commit", "--quiet", "-m", f"Change <{number}>")
        commits.append(git(folder, "rev-parse", "HEAD")[:12])
    return commits


def search(first):
    return command(
        "sh run.sh", 60, folder="project", build="sh -n run.sh", metrics=WORK, find="changes",
        matrix={"rev": f"{first}..HEAD"},
    )  # fmt: skip


def builds(direct):
    return len(list(direct.folder.glob("results/builds/command-*")))


def test_each_step_is_named_and_new_commits_alone_are_examined_later(direct, tmp_path):
    direct.writes_figures = True
    commits = commit_each(direct, [100] * 13 + [40] * 14 + [42] * 13)
    direct.configure(b=search(commits[0]))
    output = direct.run().output
    found = [(r["previous"], r["commit"], float(r["ratio"])) for r in direct.table("changes")]
    steps = [(*commits[12:14], pytest.approx(0.4)), (*commits[26:28], pytest.approx(1.05))]
    assert found == steps
    assert f'{commits[27]} "Change <27>" is slower than {commits[26]}' in output
    assert "A change that is undone between two of those, up to 5 apart, is not seen" in output
    assert "Change &lt;27&gt;" in (direct.folder / "results/figures/b.svg").read_text()
    assert (before := builds(direct)) <= 14
    assert direct.run().measured == []

    later = commit_each(direct, [42, 84, 84], 40)
    assert direct.run().measured == ["b"]
    assert builds(direct) == before + 3
    assert [row["commit"] for row in direct.table("changes")] == [
        commits[13],
        commits[27],
        later[1],
    ]

    shutil.rmtree(direct.folder / "project")
    direct.run("report")
    assert len(direct.table("changes")) == 3


def test_commits_that_do_not_build_are_passed_over(direct):
    commits = commit_each(direct, [None] * 2 + [10] * 6 + [None] * 3 + [20] * 9)
    direct.configure(b=search(commits[0]))
    output = direct.run().output
    (row,) = direct.table("changes")
    assert (row["previous"], row["commit"], row["kind"]) == (commits[7], commits[11], "range")
    assert "the step may be at any of the 3 between them too" in output
    assert "Nothing is known of the first 2" in output


def test_any_ordered_axis_can_be_searched(direct):
    run = "echo work: $(( {n} > 21 ? 30 : 10 * {k} )).000 ms"
    matrix = {"n": list(range(1, 40)), "k": [1, 3]}
    direct.configure(b=command(run, 60, matrix=matrix, compare="n", metrics=WORK, find="changes"))
    output = direct.run().output
    assert [(row["k"], row["commit"]) for row in direct.table("changes")] == [("1", "22")]
    assert "k=3: No change in work is confirmed." in output


@pytest.mark.parametrize(
    ("text", "message"),
    [("HEAD..HEAD~1", "does not come before"), ("nope..HEAD", "git cannot read")],
)
def test_a_bad_range_gets_a_message(installed, text, message):
    commit_each(installed, [1, 2])
    installed.configure(b=search("") | {"matrix": {"rev": text}})
    assert message in installed.run("run", expect=1).output


def test_against_previous_sees_a_loss_that_the_first_hides(direct):
    direct.write(
        "times.txt", "v1 100.000 ms\nv2 40.000 ms\nv3 40.000 ms\nv4 40.000 ms\nv5 80.000 ms"
    )
    gated = command(
        "grep {version} times.txt", matrix={"version": ["v1", "v2", "v3", "v4", "v5"]}, compare="version",
        fail_on="slower", metrics={"solve": r"v\d (?P<value>\S+) (?P<unit>\S+)"},
    )  # fmt: skip
    direct.configure(b=gated)
    direct.run()
    assert "The gate held." in (report := direct.folder / "results/report.html").read_text()
    direct.configure(b=gated | {"against": "previous"})
    assert "FAILED b: v5 is slower than v4" in direct.run(expect=1).output
    assert re.search("(?s)The gate failed.*FAILED b: v5", report.read_text())
    direct.configure(b=gated | {"against": "v5"})
    direct.run(expect=1)
    assert {row["baseline"] for row in direct.table("comparisons")} == {"v5"}


SOURCE = """
    #include <stdio.h>
    #include <stdlib.h>
    float a[1024], b[1024];
    __attribute__((noinline)) void scale(void) { for (int i = 0; i < 1024; ++i) a[i] = b[i] * 3; }
    __attribute__((noinline)) int same(int x) { return x + 1; }
    int main(int n, char** words) { scale(); printf("work: %s.000 ms\\n", words[1]); return !same(n); }
"""


def test_the_functions_that_changed_are_named_and_identical_code_is_said_to_be(direct):
    needs("cc", "objdump")
    direct.write("k.c", SOURCE)
    flags = {
        "flag": ["-fno-tree-vectorize", "-ftree-vectorize", "-fno-tree-loop-vectorize"],
        "ms": [20, 10, 30],
    }
    direct.configure(
        b=command(
            "./k {ms}", 60, sources="k.c", build="cc -O2 -fno-tree-slp-vectorize {flag} k.c -o k", matrix=flags,
            tie=["flag", "ms"], compare="flag", metrics=WORK,
        )
    )  # fmt: skip
    output = direct.run().output
    rows = [row for row in direct.table("differences") if row["part"] != "(untimed run)"]
    assert {(row["candidate"].lstrip("'"), row["part"]) for row in rows} == {
        ("-ftree-vectorize", "scale")
    }
    (vector,) = (row for row in rows if row["quantity"] == "vector")
    assert int(vector["after"]) > int(vector["before"]) == 0
    assert "scale goes from " in output
    assert output.count("the machine code is identical") == 1


def test_counters_cover_the_program_and_not_ourselves(monkeypatch):
    """With page faults, which the kernel counts itself, also in a virtual machine."""
    monkeypatch.setattr(counters, "EVENTS", {"faults": (1, 2)})
    if not counters.has_counters():
        pytest.skip("perf_event_open is not allowed here")

    def touching(pages):
        script = f"import mmap; m = mmap.mmap(-1, 4096 * {pages}); m[::4096] = bytes({pages})"
        return counters.counted(lambda: subprocess.run([sys.executable, "-c", script]))["faults"]

    assert touching(20_001) - touching(1) == pytest.approx(20_000, rel=0.02)
    assert counters.counted(lambda: bytes(bytearray(10**8))) == {}
