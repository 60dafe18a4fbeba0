"""The user's own program, through real make, cc and git."""

import re
import shutil
import subprocess

import psutil
import pytest

from project import REPOSITORY, command, needs

SECONDS = {"t": r"t=(?P<value>\S+) (?P<unit>\S+)"}
PROGRAM = """
    #include <stdio.h>
    #include <outside.h>
    #include "inside.h"
    int main(void) { printf("t=%d.000 s\\n", INSIDE + OUTSIDE + LEVEL); }
    """


def values(direct, metric="t", **wanted):
    return [
        float(row["value"]) for row in direct.table("samples", metric=metric, round="0", **wanted)
    ]


def test_what_is_built_again_and_what_is_shared(direct, tmp_path):
    needs("make", "cc")
    compiler = direct.write(tmp_path / "bin/mycc", '#!/bin/sh\nexec cc "$@"\n')
    compiler.chmod(0o755)
    outside = direct.write(tmp_path / "include/outside.h", "#define OUTSIDE 10\n")
    direct.write("src/inside.h", "#define INSIDE 100\n")
    direct.write("src/main.c", PROGRAM)
    direct.write(
        "Makefile", f"src/prog: src/main.c\n\tmycc -I{outside.parent} -DLEVEL=$(LEVEL) -o $@ $<\n"
    )
    shutil.copy("/bin/false", direct.folder / "src/prog")  # stale, and newer than its source
    direct.configure(
        b=command(
            "src/prog {n}",
            sources=["Makefile", "src/*"],
            setup=f"export PATH={compiler.parent}:$PATH",
            build="make LEVEL={level}",
            matrix={"level": [1, 2], "n": [1, 2]},
            compare="level",
            metrics=SECONDS,
        )
    )
    assert direct.run().built == 2
    assert values(direct) == [111, 112, 111, 112]
    assert subprocess.call(direct.folder / "src/prog") == 1, "the build left the user's tree alone"

    for path in direct.folder.glob("src/*"):
        path.touch()
    direct.folder = direct.folder.rename(tmp_path / "moved")
    outcome = direct.run()
    assert (outcome.built, outcome.measured) == (0, [])

    direct.write("src/inside.h", "#define INSIDE 200\n")
    assert (direct.run().built, values(direct, n="1")) == (2, [211, 212])
    outside.write_text("#define OUTSIDE 20\n")
    assert (direct.run().built, values(direct, n="1")) == (2, [221, 222])
    compiler.write_text(compiler.read_text() + "# a new release\n")
    assert direct.run().built == 2

    history = direct.table("history", level="1", n="1")
    assert [float(row["median"]) for row in history] == [111, 211, 221, 221]
    assert [row["current"] for row in history] == ["False"] * 3 + ["True"]
    assert "<h3>History" in direct.report


def test_a_changed_prebuilt_program_or_its_library_is_noticed(direct):
    needs("cc")
    direct.write(
        "main.c",
        '#include <stdio.h>\nint f(void);\nint main(void) { printf("t=%d s\\n", f() + A); }',
    )
    direct.write("f.c", "int f(void) { return B; }")

    def cc(line):
        subprocess.run(["cc", *line.split()], cwd=direct.folder, check=True)

    direct.environment["THERE"] = str(direct.folder)
    cc("-DB=1 -shared -fPIC -o libf.so f.c")
    cc("-DA=10 -o prog main.c -L. -lf -Wl,-rpath,$ORIGIN")
    direct.configure(
        b=command('cd "$THERE"; ./prog > out.txt; cat out.txt', metrics=SECONDS, folder="config")
    )
    assert (direct.run().measured, values(direct)) == (["b"], [11])
    assert direct.run().measured == []
    cc("-DA=20 -o prog main.c -L. -lf -Wl,-rpath,$ORIGIN")
    assert (direct.run().measured, values(direct)) == (["b"], [21])
    cc("-DB=2 -shared -fPIC -o libf.so f.c")
    assert (direct.run().measured, values(direct)) == (["b"], [22])

    direct.at_python_start("import os; os.cpu_count = lambda: 96")
    direct.run()
    ratios = [row["ratio"] and float(row["ratio"]) for row in direct.table("history")]
    assert ratios == ["", 21 / 11, 22 / 21, ""], "hardware is never pooled"


def test_revisions(direct):
    needs("git")

    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=direct.folder / "repo", text=True
        ).strip()

    def commit(seconds):
        direct.write("repo/sub/prog", f"#!/bin/sh\necho t={seconds}.000 s\n").chmod(0o755)
        git("init", "-q", "-b", "feature/x")
        git("add", ".")
        git("commit", "-qm", "next")
        return git("rev-parse", "HEAD")

    first, _ = commit(1), commit(2)
    direct.write("repo/sub/prog", "#!/bin/sh\necho t=9.000 s\n")
    before = git("status", "--porcelain=v2", "--branch")
    matrix = {"rev": [first[:8], "feature/x", "worktree"]}
    direct.configure(
        b=command(
            "./prog",
            folder="repo/sub",
            matrix=matrix,
            compare="rev",
            metrics=SECONDS,
            budget=60,
            fail_on="slower",
        )
    )
    outcome = direct.run(expect=1)
    assert values(direct) == [1, 2, 9]
    assert f"FAILED b: feature/x is slower than {first[:8]}" in outcome.output
    assert git("status", "--porcelain=v2", "--branch") == before
    assert direct.run(expect=1).measured == []

    third = commit(3)
    assert direct.run(expect=1).built == 2
    assert values(direct) == [1, 3, 3]
    assert [cell["commit"] for cell in direct.table("cells")] == [first, third, ""]


def test_correcting_a_pattern_measures_nothing(direct):
    run = "echo t={total}.00 ms, kernel={kernel}.00 ms"
    shape = {
        "matrix": {"v": ["old", "new"], "total": [100, 80], "kernel": [50, 60]},
        "tie": ["v", "total", "kernel"],
    }
    shape |= {"compare": "v", "control": True, "budget": 60}
    direct.configure(b=command(run, metrics={"t": r"T=(\S+)"}, **shape))
    assert "the output ends: t=100.00 ms, kernel=50.00 ms" in direct.run(expect=1).output

    kernel = {"pattern": r"kernel=(\S+)", "unit": "msec", "phase_of": "t"}
    direct.configure(b=command(run, metrics=SECONDS | {"kernel": kernel}, margin="2%", **shape))
    outcome = direct.run()
    assert outcome.measured == []
    verdicts = {
        (row["candidate"], row["metric"]): row["verdict"] for row in direct.table("comparisons")
    }
    assert [verdicts["new", "t"], verdicts["new", "kernel"]] == ["faster", "slower"]
    assert verdicts["old (control)", "t"] == "equivalent"
    assert values(direct, "t_remainder") == pytest.approx([0.05, 0.02, 0.05])
    assert "but slower in kernel: 0.833" in outcome.output
    assert "Noise floor: old against itself" in outcome.output


def test_a_misbehaving_program_costs_no_other_cell_its_result(direct):
    direct.write(
        "prog.sh",
        r"""
        case $1 in
          crash) echo t=1 s; echo OK; kill -SEGV $$ ;;
          hang) trap '' TERM; sleep 98765 ;;
          children) sleep 98765 & (setsid sleep 98765 &) ;;
          flood) yes | head -c 200000000 ;;
          bytes) printf '\377\376\0\n' ;;
          nan) echo t=nan s ;;
          input) cat ;;
          wrong) echo t=1 s; exit ;;
          vandal) rm prog.sh ;;
        esac
        echo t=1 s; echo OK
        """,
    )
    expected = {
        "fine": "", "crash": "killed by signal 11", "children": "", "flood": "",
        "bytes": "", "nan": "t is nan", "input": "", "wrong": "wrong answer", "vandal": "",
    }  # fmt: skip
    direct.configure(
        b=command(
            "sh prog.sh {how}",
            sources="prog.sh",
            matrix={"how": list(expected)},
            compare="how",
            metrics=SECONDS,
            check="^OK$",
        ),
        hung=command("sh prog.sh hang", sources="prog.sh", timeout=0.5),
        unbuilt=command("true", build="cc missing.c"),
        unset=command("true", setup="module-that-is-not-there load"),
    )
    direct.run(expect=1)
    assert direct.table("cells", benchmark="hung")[0]["reason"].startswith("timed out")
    for cell, reason in zip(direct.table("cells", benchmark="b"), expected.values(), strict=True):
        assert cell["status"] == ("failed" if reason else "ok")
        assert cell["reason"].startswith(reason)
    assert (
        "sees only the files under `sources`"
        in direct.table("cells", benchmark="unbuilt")[0]["reason"]
    )
    assert "`setup` failed" in direct.table("cells", benchmark="unset")[0]["reason"]
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "98765"]
    ]
    assert sum(map(len, direct.raw().values())) < 3e6


def test_users_text_stays_text(direct):
    texts = [
        "a b",
        "$(touch pwned)",
        "../../x",
        "<script>alert(1)</script>",
        "=1+1",
        "$\\frac$",
        "-5",
        "1.10",
    ]
    direct.environment |= {"TOKEN": "hunter2", "MAKEFLAGS": "leaked"}
    settings = {
        "env": {"V": "{value}", "SECRET": "$TOKEN"},
        "matrix": {"value": texts},
        "compare": "value",
    }
    run = 'test "$V" = {value}; test ${#SECRET} = 7; test -z "$MAKEFLAGS$PYTHONPATH"; echo {value}'
    direct.configure(**{"<b>../$x$": command(run, check="^{value}$", **settings)})
    direct.run()
    assert [cell["value"] for cell in direct.table("cells")] == [
        t.replace("=", "'=") for t in texts
    ]
    assert direct.table("samples")[0]["value_axis"] == texts[0]
    assert "<script>alert" not in direct.report
    assert "<b>" not in direct.report
    assert not list(direct.folder.rglob("pwned"))
    assert all(len(path.parts) == 5 for path in direct.raw())
    assert not any(b"hunter2" in text for text in direct.raw().values())


@pytest.mark.parametrize("example", ["c-flags", "two-commits", "python-script"])
def test_examples(direct, example):
    needs("make", "cc", "git")
    shutil.copytree(REPOSITORY / "examples", direct.folder / "examples")
    subprocess.run(["sh", "examples/two-commits/make-repository.sh"], cwd=direct.folder, check=True)
    direct.run("--configfile", f"examples/{example}/campaign.yaml")
    assert {cell["status"] for cell in direct.table("cells")} == {"ok"}
    assert {"wall", "cpu_time", "peak_memory"} <= {row["metric"] for row in direct.table("samples")}
    assert direct.table("comparisons")


def test_an_axis_that_reaches_nothing_is_named(direct):
    matrix = {"Block": [1, 2], "label": ["a", "b"]}
    direct.configure(
        b=command("true", matrix=matrix, compare="block"),
        tied=command("true {Block}", matrix=matrix, compare="label", tie=["Block", "label"]),
    )
    assert re.findall(r"No command holds (\S+),", direct.run().output) == ["{Block}"]


def test_a_count_that_is_a_key_can_be_used_like_an_axis(direct):
    settings = {"matrix": {"n": 3}, "threads": "2*{n}", "oversubscribe": True}
    direct.configure(b=command("echo {threads} $OMP_NUM_THREADS", check="^6 6$", **settings))
    direct.run()
    assert direct.table("cells")[0]["status"] == "ok"


def test_a_script_with_windows_line_ends(direct):
    for name, shell in (("a", "/bin/sh"), ("b", "/usr/bin/env bash")):
        (direct.folder / name).write_bytes(f"#!{shell}\r\ntrue\r\n".encode())
        (direct.folder / name).chmod(0o755)
    direct.configure(b=command("./{name}", matrix={"name": ["a", "b"]}))
    direct.run(expect=1)
    assert ["Windows line ends" in cell["reason"] for cell in direct.table("cells")] == [True] * 2
