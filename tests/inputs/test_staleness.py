"""A result is reused exactly while all that made it is unchanged."""

import hashlib
import os
import shutil
import subprocess
import sys

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import real_projects
from direct import Direct
from kernelsweep.inputs import hashes
from kernelsweep.inputs.variables import inherited
from project import TESTS_ALL, command, needs
from real_projects import WORK, shown

PRINTS_WORK = '#include <stdio.h>\nint main(void) {{ printf("work: %d.00 ms\\n", {}); }}\n'


def work(run, **settings):
    return command(run, metrics=WORK, **settings)


def test_the_gpu_drivers_cache_is_no_input(direct):
    """Every CUDA program of the user's writes to it, on any node that shares the home folder."""
    direct.write(".nv/ComputeCache/index", "a")
    direct.configure(b=work("cat .nv/ComputeCache/index; echo work: 1 ms"))
    direct.run()
    direct.write(".nv/ComputeCache/index", "b")
    assert direct.run().measured == []


class Model:
    """A C program and a Python one. Each input is one digit of what they print."""

    FILES = {
        "c/main.c": '#include <stdlib.h>\n#include "own.h"\n#include <outer.h>\nint lib(void);\n'
        + PRINTS_WORK.format("{} + OWN + OUTER + lib() + BUILT")
        .replace("{ ", "{{ ")
        .replace(" }", " }}"),
        "c/own.h": "#define OWN {}0\n",
        "include/outer.h": "#define OUTER {}00\n",
        "lib.c": "int lib(void) {{ return {}000; }}\n",
        "py/solver.py": "COST = {}\n",
        "py/data/a.txt": "{}0\n",
        "py/data/b.txt": "{}00\n",
        "py/override": "{}000\n",
    }
    MAY_BE_MISSING = ("py/data/b.txt", "py/override")
    SCRIPT = """
        import glob, os, solver
        files = glob.glob("data/*.txt") + ["override"] * os.path.exists("override")
        print("work:", solver.COST + sum(int(open(f).read()) for f in files) + 10_000 * int(os.environ["LEVEL"]), "ms")
        """

    def __init__(self, folder):
        self.folder, self.digits = Direct(folder), {}
        self.folder.write("py/main.py", self.SCRIPT)
        build = 'cc -I"$TOP/include" -DBUILT=${LEVEL}0000 main.c -L"$TOP" -lwork -Wl,-rpath,"$TOP" -o main'
        self.folder.configure(
            c=work(
                "./main", folder="c", sources="*", build=build, env={"TOP": str(folder)}, budget=0
            ),
            py=work(f"{sys.executable} -B main.py", folder="py"),
        )
        for name in (*self.FILES, "LEVEL"):
            self.set(name, 0)

    def set(self, name, digit):
        self.digits[name] = digit
        if name == "LEVEL":
            self.folder.environment[name] = str(digit)
        elif name in self.MAY_BE_MISSING and not digit:
            (self.folder.folder / name).unlink(missing_ok=True)
        else:
            self.folder.write(name, self.FILES[name].format(digit))
        if name == "lib.c":
            subprocess.run(
                ["cc", "-shared", "-fPIC", "lib.c", "-o", "libwork.so"],
                cwd=self.folder.folder,
                check=True,
            )

    def expected(self):
        digits = [self.digits[name] for name in self.FILES]
        own = {"c": digits[:4], "py": digits[4:]}
        return {
            b: sum(d * 10**i for i, d in enumerate([*ds, self.digits["LEVEL"]]))
            for b, ds in own.items()
        }


EDITS = st.tuples(st.sampled_from([*Model.FILES, "LEVEL"]), st.integers(0, 2))


@settings(max_examples=4 if TESTS_ALL else 2)
@given(st.lists(EDITS | st.sampled_from(["revert", "touch", "log in"]), min_size=7, max_size=7))
def test_any_sequence_of_changes_gives_what_an_empty_folder_would(tmp_path_factory, steps):
    needs("cc")
    model, seen, undo = Model(tmp_path_factory.mktemp("model")), set(), []
    folder = model.folder
    for step in [None, *steps]:
        if step == "touch":
            for path in folder.folder.rglob("*"):
                os.utime(path)
        elif step == "log in":
            folder.environment |= dict.fromkeys(
                ("SSH_CLIENT", "XDG_SESSION_ID", "GITHUB_RUN_ID"), str(len(seen))
            )
        elif step == "revert":
            model.set(*undo.pop() if undo else ("LEVEL", 0))
        elif step:
            undo.append((step[0], model.digits[step[0]]))
            model.set(*step)
        measured, expected = folder.run().measured, model.expected()
        assert shown(folder) == expected
        assert measured == [name for name in expected if (name, expected[name]) not in seen]
        seen |= expected.items()
    shutil.rmtree(folder.folder / "results")
    folder.run()
    assert shown(folder) == expected


def test_real_projects_run_again_exactly_when_they_should(direct):
    direct.configure(**real_projects.lay_out(direct))
    direct.run()
    assert direct.run().measured == []
    for name in real_projects.INPUTS:
        real_projects.set_input(direct, name, 22)
        outcome = direct.run()
        assert (outcome.measured, outcome.built, shown(direct)[name]) == (
            [name],
            name == "cmake",
            22,
        )
        assert f"as {real_projects.INPUTS[name][0]} changed" in outcome.output
    assert {row["benchmark"]: row["reused"] for row in direct.table("cells")} == {
        "cmake": "True", "static": "True", "venv": "True", "mpi": "False",
    }  # fmt: skip
    version = subprocess.check_output(["cc", "--version"], text=True).splitlines()[0]
    assert direct.table("cells")[0]["compiler"] == version and version in direct.report
    assert "Reused 3 of 4 groups, measured 20" in direct.report


def test_what_setup_reads_and_where_a_link_leads(direct):
    direct.configure(
        setup=work("echo work: $WORK ms", setup="source settings.sh"),
        link=work("cat current/text"),
        shadowed=work("tool", setup="PATH=$PWD/first:$PWD/second:$PATH"),
    )
    for ms, folder in ((10, "second"), (20, "first")):
        direct.write("settings.sh", f"export WORK={ms}")
        direct.write(f"v{ms}/text", f"work: {ms} ms\n")
        direct.write(f"{folder}/tool", f"#!/bin/sh\necho work: {ms} ms").chmod(0o755)
        (direct.folder / "current").unlink(missing_ok=True)
        (direct.folder / "current").symlink_to(f"v{ms}")
        output = direct.run().output
        assert set(shown(direct).values()) == {ms}
    assert "as first/tool is new" in output


def test_an_axis_that_reaches_the_build_through_a_wrapper(direct):
    needs("mpicc", "gcc", "clang")
    direct.write(
        "main.c",
        "#ifdef __clang__\n#define N 20\n#else\n#define N 10\n#endif\n" + PRINTS_WORK.format("N"),
    )
    built = {"sources": "main.c", "build": "mpicc main.c -o main"}
    axis = {
        "env": {"OMPI_CC": "{cc}"},
        "matrix": {"cc": ["gcc", "clang"]},
        "compare": "cc",
        "rounds": 5,
    }
    direct.configure(axis=work("./main", **built, **axis), shell=work("./main", **built))
    direct.run()
    assert direct.table("comparisons", metric="work")[0]["verdict"] == "slower"
    assert ["clang" in cell["compiler"] for cell in direct.table("cells")] == [False, True, False]
    direct.environment["OMPI_CC"] = "clang"
    assert "shell, as $OMPI_CC changed" in direct.run().output
    assert shown(direct)["shell"] == 20


def test_the_reason_names_a_source_or_a_setting(direct):
    direct.write("program.sh", "echo work: 1 ms")
    direct.configure(b=work("sh program.sh", sources="program.sh"))
    assert "as it is new" in direct.run().output
    direct.write("program.sh", "echo work: 2 ms")
    assert "as program.sh changed" in direct.run().output
    direct.configure(b=work("sh program.sh", sources="program.sh", threads=1))
    assert "as `threads` changed" in direct.run().output


def test_output_and_caches_do_not_count(direct):
    script = "ls >/dev/null; cat /proc/uptime >>log; mkdir -p out; mktemp >out/{n}; touch {n}.txt; echo work: 1 ms"
    direct.configure(b=work(script, matrix={"n": [1, 2]}))
    direct.run()
    assert direct.run().measured == []
    shutil.rmtree(direct.folder / "out")
    assert direct.run().measured == []


@pytest.mark.parametrize(
    "script",
    [
        "touch state; head -1 state",
        "head -1 state; echo {n} >>state",
        "echo {n} >>state; head -1 state",
        "sed -i '2s/.*/{n}/' state; head -1 state",
        "head -1 state | tee new; mv new state",
    ],
)
def test_a_file_that_is_read_and_updated_counts_when_another_writes_it(direct, script):
    direct.configure(b=work(script, matrix={"n": [1, 2]}))
    for ms in (10, 20):
        direct.write("state", f"work: {ms} ms\n0\n")
        outcome = direct.run()
        assert (outcome.measured, shown(direct)["b"]) == (["b", "b"], ms)
        assert direct.run().measured == []
    assert "as state changed" in outcome.output


def test_files_behind_made_links_and_files_that_are_made_only_once(direct, tmp_path):
    direct.write("copied", "")
    far, cat = tmp_path / "far", "echo work: $(cat {}) ms"
    once = f"test -d {far}/once || (mkdir {far}/once; echo 10 >{far}/once/n); cp {far}/once/n ."
    private = {"sources": "copied"}
    direct.configure(
        built=work(cat.format("n"), build=f"ln -s {far} link; cp link/n .", **private),
        folder=work(cat.format("link/n"), build=f"ln -s {far} link", **private),
        made=work(cat.format("n"), build=once, **private),
        moved=work(cat.format("in"), prepare="mv small in", cleanup="mv in small"),
        prepared=work(
            cat.format("fort.10"), prepare=f"ln -s {far}/n fort.10", cleanup="rm fort.10"
        ),
        repointed=work("echo work: $(readlink current | tr -d v) ms"),
        setup=work(cat.format("mine"), setup="test -f mine || echo 10 >mine"),
    )
    for ms in (10, 20):
        for name in (far / "n", "small", *[far / "once/n", "mine"] * (ms == 20)):
            direct.write(name, f"{ms}\n")
        (direct.folder / f"v{ms}").mkdir()
        (direct.folder / "current").unlink(missing_ok=True)
        (direct.folder / "current").symlink_to(f"v{ms}")
        direct.run()
        assert shown(direct) == dict.fromkeys(shown(direct), ms)
        assert direct.run().measured == []


@pytest.mark.parametrize(
    "name", ["WINDOW_SIZE", "HISTOGRAM_BINS", "TERMS", "COLORS", "TEMP", "BEAM_PID"]
)
def test_a_programs_variable_is_not_taken_for_a_terminals(name, monkeypatch):
    monkeypatch.setenv(name, "300")
    assert inherited()[name] == "300"


def test_a_program_that_writes_into_its_stored_build_starts_alike(direct):
    direct.write("count", "1\n")
    script = "cat %s/count %s/new; echo 2 >%s/count; echo 3 >%s/new".replace("%s", "'$PWD'")
    build = f'echo "{script}" >prog'
    run = "echo work: $(sh prog 2>/dev/null | tr -d '\\n') ms"
    direct.configure(b=work(run, sources="count", build=build, rounds=4))
    direct.run()
    assert [float(row["value"]) for row in direct.table("samples", metric="work")] == [0.001] * 4


def test_what_is_written_before_it_is_read_is_no_input(direct):
    script = "echo work: 1 ms >out; cat out; echo 1 >>db; cat db; sed -i s/a/b/ .ccache/stats"
    direct.configure(b=work(script, prepare="echo 0 >db"))
    for text in ("a", "aa"):
        for name in ("out", "db", ".ccache/stats"):
            direct.write(name, text)
        assert direct.run().measured == ["b"] * (text == "a")


def test_an_earlier_attempt_in_a_newer_format_is_only_named(direct):
    direct.configure(b=work("echo work: 1 ms"))
    direct.run()
    ((name, content),) = direct.raw().items()
    first, *middle, _ = content.splitlines(keepends=True)
    content = b"".join([first.replace(b'"format": 2', b'"format": 99'), *middle])
    last = f'{{"sha256": "{hashlib.sha256(content).hexdigest()}"}}\n'
    (direct.folder / name).write_bytes(content + last.encode())
    direct.configure(b=work("echo work: 2 ms"))
    assert "has format 99" in direct.run().output
    assert shown(direct)["b"] == 2


def test_an_input_that_changes_meanwhile_voids_the_samples(direct):
    # The edit is made in round 2, which the spare run never sees. So to kernelsweep, it is someone else's.
    edit = "[ $KERNELSWEEP_ROUND != 2 ] || grep -q {} size || echo {} >size"
    direct.write("size", "10")
    direct.configure(b=work("echo work: $(cat size) ms; " + edit.format(20, 20), rounds=4))
    direct.run()
    assert [float(row["value"]) for row in direct.table("samples", metric="work")] == [0.02] * 4
    direct.configure(b=work("echo work: $(cat size) ms; " + edit.format("never", 20), rounds=4))
    assert "size keeps changing while it is measured" in direct.run(expect=1).output


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"run": "./srun"}, "it starts work on other nodes"),
        (
            {"run": "grep -q 'TracerPid:.0' /proc/self/status"},
            "it fails or hangs when it is traced",
        ),
        (
            {"run": "cat $([ $KERNELSWEEP_ROUND = 0 ] && echo srun || echo data/a)"},
            "it reads other",
        ),
        ({"run": "true", "setup": "sleep 98764 &"}, "`setup` leaves a process running"),
        ({"run": "true", "build": "strace -o /dev/null true"}, "it traces other programs itself"),
    ],
)
def test_in_doubt_it_measures_again_unless_the_inputs_are_listed(direct, settings, why):
    needs("strace")
    direct.write("srun", "#!/bin/sh").chmod(0o755)
    direct.write("data/a", "1")
    direct.configure(b=command(**settings))
    assert f"measured again by every run, since {why}".replace("`", '"') in direct.run().output
    assert direct.run().measured == ["b"]
    direct.configure(b=command(**settings, inputs="data"))
    assert "measured again" not in direct.run().output
    assert direct.run().measured == []
    direct.write("data/b", "1")
    assert direct.run().measured == ["b"]
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "98764"]
    ]


def test_a_long_program_gets_no_spare_run(direct):
    direct.with_own_code().edit("measure/observer.py", "ALWAYS_SPARE_S = 3", "ALWAYS_SPARE_S = 0")
    direct.configure(b=command("grep TracerPid /proc/self/status >>runs"))
    assert "does not fit the budget" in direct.run().output
    assert (direct.folder / "runs").read_text() == "TracerPid:\t0\n"


def test_no_secret_is_stored(direct):
    secrets = {"inherited": "correct-horse", "set up": "battery-staple", "in a file": "tr0ub4dor&3"}
    direct.environment["ACCOUNT"] = secrets["inherited"]
    direct.write(f"data/{secrets['inherited']}/login", secrets["in a file"])
    direct.write("token", secrets["set up"])
    uses = 'cat "$TOP"/data/$ACCOUNT/login >/dev/null; ls "$TOP/data" >/dev/null; test ! -e "/$API_TOKEN"'
    uses += '; set -x; test ! -e "$DATABASE_URL"; echo $API_TOKEN'
    secrets["in an address"] = "open-sesame"
    direct.environment["DATABASE_URL"] = "postgres://me:open-sesame@server/db"
    shared = {"setup": "export API_TOKEN=$(cat token)", "env": {"TOP": str(direct.folder)}}
    direct.configure(b=command(uses, build=uses, **shared))
    direct.run()
    assert direct.run().measured == []
    direct.write(f"data/{secrets['inherited']}/login", "another")
    assert "data/${ACCOUNT}/login changed" in direct.run().output
    stored = b"".join(p.read_bytes() for p in (direct.folder / "results").rglob("*") if p.is_file())
    for secret in map(str.encode, secrets.values()):
        assert secret not in stored
        assert hashlib.sha256(secret).hexdigest()[:16].encode() not in stored


def test_a_large_file_is_hashed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    large, read = tmp_path / "large", []
    monkeypatch.setattr(hashes, "_hashed", lambda path: read.append(path) or large.read_text()[:1])
    monkeypatch.setattr(hashes.time, "time", lambda: large.stat().st_ctime + 5)
    large.write_text("a" * 2**20)
    assert [hashes.content_hash(large, tmp_path) for _ in range(3)] == ["a"] * 3 and len(read) == 1
    before = large.stat()
    while large.stat().st_ctime_ns == before.st_ctime_ns:
        large.write_text("b" * 2**20)
        os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hashes.content_hash(large, tmp_path) == "b"


@pytest.mark.parametrize("name", ["./solver", "bin/on-the-path", "solver.py"])
def test_a_program_that_starts_elsewhere_counts_though_only_its_deck_is_listed(direct, name):
    direct.write("srun", "#!/bin/sh").chmod(0o755)  # it never opens the program
    direct.write("deck", "1")
    direct.write(name, "one").chmod(0o644 if name.endswith(".py") else 0o755)
    direct.environment["PATH"] += f":{direct.folder}/bin"
    run = f"./srun {name.removeprefix('bin/')} deck -o out"
    direct.write("out", "1")
    direct.configure(b=command(run, inputs="deck"))
    direct.run()
    direct.write("out", "2")
    assert direct.run().measured == []
    direct.write(name, "two")
    assert direct.run().measured == ["b"]
