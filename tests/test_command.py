"""The user's own program, through real Snakemake, make, cc and git."""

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


def values(project, metric="t", **wanted):
    return [
        float(row["value"]) for row in project.table("samples", metric=metric, round="0", **wanted)
    ]


def test_what_is_built_again_and_what_is_shared(project, tmp_path):
    needs("make", "cc")
    compiler = project.write(tmp_path / "bin/mycc", '#!/bin/sh\nexec cc "$@"\n')
    compiler.chmod(0o755)
    outside = project.write(tmp_path / "include/outside.h", "#define OUTSIDE 10\n")
    project.write("src/inside.h", "#define INSIDE 100\n")
    project.write("src/main.c", PROGRAM)
    project.write(
        "Makefile", f"src/prog: src/main.c\n\tmycc -I{outside.parent} -DLEVEL=$(LEVEL) -o $@ $<\n"
    )
    shutil.copy("/bin/false", project.folder / "src/prog")  # stale, and newer than its source
    project.configure(
        b=command(
            "src/prog {n}",
            sources=["Makefile", "src/*"],
            setup=f"export PATH={compiler.parent}:$PATH",
            env={"SIZE": "{n}"},
            build="make LEVEL={level}",
            matrix={"level": [1, 2], "n": [1, 2]},
            compare="level",
            metrics=SECONDS,
        )
    )
    assert project.run().built == 2
    assert values(project) == [111, 112, 111, 112]
    assert subprocess.call(project.folder / "src/prog") == 1, "the build left the user's tree alone"

    for path in project.folder.glob("src/*"):
        path.touch()
    project.folder = project.folder.rename(tmp_path / "moved")
    outcome = project.run()
    assert (outcome.built, outcome.measured) == (0, [])

    project.write("src/inside.h", "#define INSIDE 200\n")
    assert (project.run().built, values(project, n="1")) == (2, [211, 212])
    outside.write_text("#define OUTSIDE 20\n")
    assert (project.run().built, values(project, n="1")) == (2, [221, 222])
    compiler.write_text(compiler.read_text() + "# a new release\n")
    assert project.run().built == 2

    history = project.table("history", level="1", n="1")
    assert [float(row["median"]) for row in history] == [111, 211, 221, 221]
    assert [row["current"] for row in history] == ["False"] * 3 + ["True"]
    assert "History (unpaired)" in project.report


def test_a_changed_prebuilt_program_or_its_library_is_noticed(project):
    needs("cc")
    project.write(
        "main.c",
        '#include <stdio.h>\nint f(void);\nint main(void) { printf("t=%d s\\n", f() + A); }',
    )
    project.write("f.c", "int f(void) { return B; }")

    def cc(line):
        subprocess.run(["cc", *line.split()], cwd=project.folder, check=True)

    project.environment["THERE"] = str(project.folder)
    cc("-DB=1 -shared -fPIC -o libf.so f.c")
    cc("-DA=10 -o prog main.c -L. -lf -Wl,-rpath,$ORIGIN")
    project.configure(
        b=command('cd "$THERE"; ./prog > out.txt; cat out.txt', metrics=SECONDS, folder="config")
    )
    assert (project.run().measured, values(project)) == (["b"], [11])
    assert project.run().measured == []
    cc("-DA=20 -o prog main.c -L. -lf -Wl,-rpath,$ORIGIN")
    assert (project.run().measured, values(project)) == (["b"], [21])
    cc("-DB=2 -shared -fPIC -o libf.so f.c")
    assert (project.run().measured, values(project)) == (["b"], [22])

    project.at_python_start("import os; os.cpu_count = lambda: 96")
    project.run()
    ratios = [row["ratio"] and float(row["ratio"]) for row in project.table("history")]
    assert ratios == ["", 21 / 11, 22 / 21, ""], "hardware is never pooled"


def test_revisions(project):
    needs("git")

    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=project.folder / "repo", text=True
        ).strip()

    def commit(seconds):
        project.write("repo/sub/prog", f"#!/bin/sh\necho t={seconds}.000 s\n").chmod(0o755)
        git("init", "-q", "-b", "feature/x")
        git("add", ".")
        git("commit", "-qm", "next")
        return git("rev-parse", "HEAD")

    first, _ = commit(1), commit(2)
    project.write("repo/sub/prog", "#!/bin/sh\necho t=9.000 s\n")
    before = git("status", "--porcelain=v2", "--branch")
    matrix = {"rev": [first[:8], "feature/x", "worktree"]}
    project.configure(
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
    outcome = project.run(expect=1)
    assert values(project) == [1, 2, 9]
    assert f"FAILED b: feature/x is slower than {first[:8]}" in outcome.output
    assert git("status", "--porcelain=v2", "--branch") == before
    assert project.run(expect=1).measured == []

    third = commit(3)
    assert project.run(expect=1).built == 2
    assert values(project) == [1, 3, 3]
    assert [cell["commit"] for cell in project.table("cells")] == [first, third, ""]


def test_correcting_a_pattern_measures_nothing(project):
    run = "echo t={total}.00 ms, kernel={kernel}.00 ms"
    shape = {
        "matrix": {"v": ["old", "new"], "total": [100, 80], "kernel": [50, 60]},
        "tie": ["v", "total", "kernel"],
    }
    shape |= {"compare": "v", "control": True, "budget": 60}
    project.configure(b=command(run, metrics={"t": r"T=(\S+)"}, **shape))
    assert "the output ends: t=100.00 ms, kernel=50.00 ms" in project.run(expect=1).output

    kernel = {"pattern": r"kernel=(\S+)", "unit": "msec", "phase_of": "t"}
    project.configure(b=command(run, metrics=SECONDS | {"kernel": kernel}, margin="2%", **shape))
    outcome = project.run()
    assert outcome.measured == []
    verdicts = {
        (row["candidate"], row["metric"]): row["verdict"] for row in project.table("comparisons")
    }
    assert [verdicts["new", "t"], verdicts["new", "kernel"]] == ["faster", "slower"]
    assert verdicts["old (control)", "t"] == "equivalent"
    assert values(project, "t_remainder") == pytest.approx([0.05, 0.02, 0.05])
    assert "but slower in kernel +20.00%" in outcome.output
    assert "noise floor: old against itself" in outcome.output


def test_a_misbehaving_program_costs_no_other_cell_its_result(project):
    project.write(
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
        "fine": "", "crash": "killed by signal 11", "hang": "timed out", "children": "", "flood": "",
        "bytes": "", "nan": "t is nan", "input": "", "wrong": "wrong answer", "vandal": "",
    }  # fmt: skip
    project.configure(
        b=command(
            "sh prog.sh {how}",
            sources="prog.sh",
            matrix={"how": list(expected)},
            compare="how",
            metrics=SECONDS,
            check="^OK$",
            timeout=5,
        ),
        unbuilt=command("true", build="cc missing.c"),
        unset=command("true", setup="module-that-is-not-there load"),
    )
    project.run(expect=1)
    for cell, reason in zip(project.table("cells", benchmark="b"), expected.values(), strict=True):
        assert cell["status"] == ("failed" if reason else "ok")
        assert cell["reason"].startswith(reason)
    assert (
        "sees only the files under `sources`"
        in project.table("cells", benchmark="unbuilt")[0]["reason"]
    )
    assert "`setup` failed" in project.table("cells", benchmark="unset")[0]["reason"]
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "98765"]
    ]
    assert sum(map(len, project.raw().values())) < 3e6


def test_users_text_stays_text(project):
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
    project.environment |= {"TOKEN": "hunter2", "MAKEFLAGS": "leaked"}
    settings = {
        "env": {"V": "{value}", "SECRET": "$TOKEN"},
        "matrix": {"value": texts},
        "compare": "value",
    }
    run = 'test "$V" = {value}; test ${#SECRET} = 7; test -z "$MAKEFLAGS$PYTHONPATH"; echo {value}'
    project.configure(**{"<b>../$x$": command(run, check="^{value}$", **settings)})
    project.run()
    assert [cell["value"] for cell in project.table("cells")] == [
        t.replace("=", "'=") for t in texts
    ]
    assert project.table("samples")[0]["value_axis"] == texts[0]
    assert "<script>alert" not in project.report
    assert "<b>" not in project.report
    assert not list(project.folder.rglob("pwned"))
    assert all(len(path.parts) == 5 for path in project.raw())
    assert not any(b"hunter2" in text for text in project.raw().values())


@pytest.mark.parametrize("example", ["c-flags", "two-commits", "python-script"])
def test_examples(project, example):
    needs("make", "cc", "git")
    shutil.copytree(REPOSITORY / "examples", project.folder / "examples")
    subprocess.run(
        ["sh", "examples/two-commits/make-repository.sh"], cwd=project.folder, check=True
    )
    project.run("--configfile", f"examples/{example}/campaign.yaml")
    assert {cell["status"] for cell in project.table("cells")} == {"ok"}
    assert {"wall", "cpu_time", "peak_memory"} <= {
        row["metric"] for row in project.table("samples")
    }
    assert project.table("comparisons")
