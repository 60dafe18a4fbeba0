"""`kernelsweep compare`, as it is typed."""

import csv
import io
import os
import pty
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-c", "from kernelsweep.cli import main; main()", "compare"]


@pytest.fixture
def compare(tmp_path):
    (tmp_path / "temporary").mkdir()

    def run(*words, expect=0, **more):
        variables = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | more
        done = subprocess.run([*COMMAND, *words], cwd=tmp_path, env=variables, **options)
        assert (done.returncode, "Traceback" in done.stdout) == (expect, False), done.stdout
        return done.stdout

    return run


def test_a_verdict_with_progress_and_no_files(compare, tmp_path):
    screen, terminal = pty.openpty()
    output = compare("sleep 0.01", "sleep 0.1", stderr=terminal)
    assert "sleep 0.1 is slower than sleep 0.01" in output
    assert b"2 rounds" in os.read(screen, 4096)
    assert [path.name for path in tmp_path.rglob("*")] == ["temporary"]


def test_the_gate_and_a_failing_command(compare):
    compare("true", "sleep 0.1", "--fail-on", "slower", expect=1)
    compare("true", "sleep 0.1", "--fail-on", "slower", "--against", "sleep 0.1")
    assert "exit status 3" in compare("true", "exit 3", "--budget", "0", expect=1)


def test_axes_and_untimed_commands_reach_the_shell_as_typed(compare, tmp_path):
    commands = ["echo '{n}' a | awk '{print}' >> log # it's", 'echo "{n}" b >> log']
    options = [
        "--axis",
        "n=1,x y",
        "--warmup",
        "1",
        "--prepare",
        "echo {n} p >> log",
        "--budget",
        "0",
    ]
    compare(*commands, *options)
    lines = (tmp_path / "log").read_text().splitlines()
    assert sorted(lines) == sorted(f"{n} {word}" for n in ("1", "x y") for word in "aabbpppp")


def test_the_yaml_is_the_same_campaign(compare, direct, tmp_path):
    words = ["sleep 0.0{n}", "sleep 0.0{n}", "-a", "n=1,2", "--budget", "0", "--margin", "2%"]
    direct.write("config/config.yaml", compare(*words, "--yaml"))
    direct.run()
    assert "Report: " in compare(*words, "--keep", "kept")
    kept = csv.DictReader(io.StringIO((tmp_path / "kept/tables/cells.csv").read_text()))
    cells = [(cell["command"], cell["n"]) for cell in direct.table("cells")]
    assert [(cell["command"], cell["n"]) for cell in kept] == cells
    assert len(set(cells)) == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-a", "n"], "NAME=A,B"),
        (["-a", "n=1"], "no command holds {n}"),
        (["--margin", "x"], "margin"),
    ],
)
def test_a_mistake_gets_a_message(compare, words, message):
    assert message in compare("true", "false", *words, expect=1 + (words[0] == "-a"))
