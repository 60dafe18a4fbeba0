"""What happens when things break, on this machine. tests/test_slurm.py has the cluster's faults."""

import contextlib
import os
import random
import re
import signal
import subprocess

import psutil
import pytest

from direct import Direct
from project import command, wait_until

# It waits while the file `hold` exists, and says that it has begun.
HOLDING = "if [ {cell} = held ]; then echo $$ >begun; while [ -e hold ]; do sleep 0.05; done; fi"


@pytest.fixture
def held(project):
    """A run with one group finished, and another in the middle of a sample."""
    project.configure(b=command(HOLDING, matrix={"cell": ["done"]}))
    Direct(project.folder).run()
    project.configure(b=command(HOLDING, matrix={"cell": ["done", "held"]}))
    project.write("hold", "")
    process = project.start()
    begun = project.folder / "begun"
    wait_until(lambda: begun.exists() and begun.read_text())
    yield process, psutil.Process(int(begun.read_text()))
    (project.folder / "hold").unlink(missing_ok=True)
    process.kill()


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:  # it went between the two looks
        return True


def resumes(project):
    (project.folder / "hold").unlink()
    assert project.run().measured == ["b"]
    assert [cell["status"] for cell in project.table("cells")] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("victim", "message"),
    [
        ("Ctrl-C", "Stopped. Finished results are kept"),
        ("snakemake", ""),
        ("job", "its job failed: it was killed"),
        ("sample", "killed by signal 9"),
    ],
)
def test_after_a_kill_nothing_lives_on_and_only_the_missing_group_runs(
    project, held, victim, message
):
    process, sample = held
    if victim == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    else:
        {"snakemake": process, "job": sample.parent(), "sample": sample}[victim].kill()
    wait_until(lambda: is_gone(sample))
    output = process.communicate(timeout=120)[0]
    assert process.returncode != 0
    assert message in output
    assert "Traceback" not in output
    assert victim != "Ctrl-C" or not re.search("Error|failed:", output)
    resumes(project)


def test_a_second_run_in_the_folder_is_refused(project, held):
    assert (
        f"Another run is using this folder (process {held[0].pid}" in project.run(expect=1).output
    )
    (project.folder / "hold").unlink()
    assert held[0].wait() == 0


def test_a_full_disk(project):
    results = project.folder / "results"
    results.mkdir()
    if subprocess.call(
        ["mount", "-t", "tmpfs", "-o", "size=20m", "none", results], stderr=subprocess.DEVNULL
    ):
        pytest.skip("needs the right to mount a small disk")
    try:
        project.configure(b=command("true", matrix={"cell": ["done"]}))
        project.run()
        filling = "[ {cell} = done ] || [ -e enough ] || head -c 30M /dev/zero >results/ballast || seq 100000"
        project.configure(
            b=command("true", matrix={"cell": ["done"]}),
            c=command(filling, matrix={"cell": "full"}),
        )
        for _ in range(2):  # in the middle of a job, then from the start
            outcome = project.run(expect=1)
            assert "the disk or its quota is full" in outcome.output
            assert outcome.measured == []
        (results / "ballast").unlink()
        project.write("enough", "")
        assert project.run().measured == ["c"]
    finally:
        subprocess.call(["umount", "--lazy", results])


def test_a_campaign_killed_at_twenty_random_moments_ends_complete(project):
    project.configure(
        b=command("true", build="echo {size}", matrix={"size": [1, 2], "n": list(range(12))})
    )
    chance, kept = random.Random(1), {}

    def traces():
        """Every file that a job has written, with its time."""
        found = set()
        for folder in ("builds", "logs", "raw", "receipts", "scratch", "tables"):
            with contextlib.suppress(OSError):  # it went away as we looked
                found |= {
                    (p, p.stat().st_mtime_ns) for p in project.folder.glob(f"results/{folder}/**/*")
                }
        return found

    for left in reversed(range(20)):
        before, steps, process = traces(), chance.randint(1, 12), project.start()

        def is_time(before=before, steps=steps, is_last=not left, process=process):
            has_stepped = len(traces() - before) >= steps
            has_stored = any(project.folder.glob("results/raw/*/*/*.jsonl"))
            return process.poll() is not None or (has_stepped and (has_stored or not is_last))

        wait_until(is_time)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        kept = {
            path: text for path, text in project.raw().items() if path.suffix == ".jsonl"
        } | kept
    project.run()
    assert kept
    assert kept.items() <= project.raw().items()
    assert [cell["status"] for cell in project.table("cells")] == ["ok"] * 24
    assert (
        len(project.table("samples", metric="wall"))
        == sum(path.suffix == ".jsonl" for path in project.raw())
        == 24
    )


def test_an_interrupted_remeasurement_is_not_forgotten(project):
    project.configure(b=command(HOLDING, matrix={"cell": "held", "n": [1, 2]}))
    Direct(project.folder).run()
    project.write("hold", "")
    (project.folder / "begun").unlink()
    process = project.start("--config", "remeasure=all")
    wait_until((project.folder / "begun").exists)
    os.killpg(process.pid, signal.SIGINT)
    assert "The next run retries the groups with a failed cell" in process.communicate()[0]
    (project.folder / "hold").unlink()
    assert project.run().measured == ["b", "b"]
    assert project.run().measured == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ('mount -o remount,ro "$PWD"', "Read-only file system"),
        ("cat /dev/zero >ballast; true", "the disk or its quota is full"),
    ],
)
def test_a_read_only_or_full_folder_gets_one_line(installed, fault, cause):
    folder = installed.folder
    if subprocess.call(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "none", folder], stderr=subprocess.DEVNULL
    ):
        pytest.skip("needs the right to mount a small disk")
    try:
        installed.configure(b=command("true"))
        installed.run("run")
        subprocess.run(fault, shell=True, cwd=folder, check=True, capture_output=True)
        for subcommand in ("run", "report"):
            (line,) = installed.run(subcommand, expect=1).output.splitlines()
            assert cause in line
    finally:
        subprocess.call(["umount", "--lazy", folder])
