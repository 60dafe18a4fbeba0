"""The tracer, beside strace."""

import os
import re
import subprocess
import sys

import pytest

from kernelsweep.inputs.tracing import tracing
from project import needs


def traced(command, folder, around=(), **options):
    with tracing() as tracer:
        whole = [*around, *tracer.command(command, **options)]
        done = subprocess.run(whole, cwd=folder, capture_output=True, text=True)
        return done, tracer.trace()


@pytest.mark.parametrize("may_leave_daemons", [False, True])
def test_it_sees_every_path_that_strace_sees(tmp_path, may_leave_daemons):
    needs("strace", "cc")
    (tmp_path / "a.c").write_text("#include <math.h>\nint main(void) { return 0; }")
    script = (
        f"cc -c a.c -pipe -o /dev/null; {sys.executable} -B -c 'import threading, json, sqlite3'"
    )
    log = tmp_path / "log"
    subprocess.run(
        ["strace", "-f", "-o", log, "-e", "trace=%file", "sh", "-c", script], cwd=tmp_path
    )
    theirs = set(
        re.findall(r'^\d+ +(?!getcwd|statfs)\w+\((?:AT_FDCWD, )?"(/[^"]+)"', log.read_text(), re.M)
    )
    _, trace = traced(["sh", "-c", script], tmp_path, may_leave_daemons=may_leave_daemons)
    ours = {*trace.read, *trace.stat, *trace.execute, *trace.write}
    assert len(theirs) > 150 and theirs <= ours
    assert (f"{tmp_path}/a.c" in trace.read, trace.doubts) == (True, [])


def test_each_use_is_told_apart(tmp_path):
    for name in ("read", "opened", "changed", "folder/x"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("1")
    script = "cat read; : <>opened; echo 2 1<>changed; test -e vain; echo folder/*; cd folder; echo >new; mv new moved"
    _, trace = traced(["sh", "-c", script], tmp_path)
    own = {
        k: {os.path.relpath(p, tmp_path) for p in paths if p.startswith(f"{tmp_path}/")}
        for k, paths in vars(trace).items()
    }
    assert own["read"] - own["write"] == {"read", "opened"}
    assert own["write"] == {"changed", "folder/new", "folder/moved"}
    assert ("vain" in own["stat"], own["list"]) == (True, {"folder"})


def test_the_command_behaves_as_it_does_alone(tmp_path):
    script = "yes | head -1; sleep 9 & kill -STOP $!; kill -CONT $!; kill $!; wait $!; echo $?; env | sort; exit 7"
    alone = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    done, _ = traced(["sh", "-c", script], tmp_path)
    assert (done.returncode, done.stdout) == (7, alone.stdout)


def test_where_tracing_is_refused_the_command_runs_and_the_trace_says_so(tmp_path):
    needs("strace")  # a process can have only one tracer
    done, trace = traced(["echo", "ran"], tmp_path, around=["strace", "-f", "-o", "/dev/null"])
    assert (done.stdout, trace.doubts) == ("ran\n", ["refused"])
