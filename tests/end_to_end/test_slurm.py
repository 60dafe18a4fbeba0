"""Campaigns on the real Slurm that tools/test-cluster starts."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

import real_projects
from project import REPOSITORY, benchmark, command, wait_until

# Each group of tests has nodes of its own. They mostly wait, so the two run side by side.
on_two_nodes, on_the_spare_node = (pytest.mark.xdist_group(name) for name in ("slurm", "spare"))
SPARE = {"spare": {"partition": "spare"}}
SLURM = (
    "--profile",
    "slurm",
    "--slurm-init-seconds-before-status-checks",
    "1",
    "--seconds-between-status-checks",
    "1",
)


def slurm(*command):
    return subprocess.check_output(command, text=True).strip()


@pytest.fixture(autouse=True)
def cluster():
    conf = Path("/etc/slurm/slurm.conf")
    if not (
        conf.exists() and "tools/test-cluster" in conf.read_text()
    ):  # never a site's real cluster
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs `sudo tools/test-cluster start`"
        )


def configure(project, **sections):
    project.write("config/config.yaml", yaml.safe_dump(sections, sort_keys=False))


def submitted(project):
    """How many jobs the latest run gave to Slurm."""
    return (
        max(project.folder.glob(".snakemake/log/*.log"))
        .read_text()
        .count("has been submitted with SLURM jobid")
    )


@on_the_spare_node
def test_a_history_is_searched_in_one_job(project):
    commit = "git add . && git -c user.name=t -c user.email=t@example.org commit -qm"
    for number in range(12):
        script = project.write("code/run.sh", f"echo {10 if number < 6 else 20}.000 ms # {number}")
        subprocess.run(
            f"git init -q && {commit} n{number}", shell=True, cwd=script.parent, check=True
        )
    search = command(
        "sh run.sh", 30, folder="code", build="true", matrix={"rev": "HEAD~11..HEAD"}, find="changes",
        metrics={"work": r"(?P<value>\S+) (?P<unit>ms)"},
    )  # fmt: skip
    configure(project, benchmarks={"b": search}, platforms=SPARE)
    project.run(*SLURM)
    assert [row["subject"] for row in project.table("changes")] == ["n6"]
    assert (
        len({row["slurm_job"] for row in project.table("cells") if row["status"] == "ok"} - {""})
        == 1
    )


@on_two_nodes
def test_a_campaign_on_two_nodes(project):
    platforms = {
        "one": {"constraint": "first", "setup": "export FROM_SETUP=yes"},
        "two": {"constraint": "second", "exclusive": False},
        "card": {"partition": "gpu", "gpus": 1},
    }
    benchmarks = {
        "sorts": benchmark("sort", "variant", variant=["numpy", "fused"], log2n=8)
        | {"platforms": ["one", "two"]},
        "granted": command("echo devices=$CUDA_VISIBLE_DEVICES.", gpus=1, check=r"devices=0\."),
        "flaky": command(
            'echo "$FROM_SETUP[$CUDA_VISIBLE_DEVICES]"; test -e mended', check=r"yes\[\]"
        ),
    }
    configure(project, platforms=platforms, benchmarks=benchmarks)
    assert re.search(
        r"^\d+ Slurm jobs will be submitted, for at most [\d.]+ node-hours",
        project.run(*SLURM, "-n").output,
        re.M,
    )
    project.run(*SLURM, expect=1)
    assert submitted(project) == 3 + 1 + 4  # probes, one batch of builds, groups
    cells = [
        (c["benchmark"], c["platform"], c["host"], c["exclusive"], c["status"])
        for c in project.table("cells")
    ]
    assert cells == [
        *[("sorts", "one", "n1", "True", "ok")] * 2,
        *[("sorts", "two", "n2", "False", "ok")] * 2,
        ("granted", "card", "n2", "True", "ok"),
        ("flaky", "one", "n1", "True", "failed"),
    ]
    for cell in project.table("cells"):
        job = slurm("scontrol", "show", "job", cell["slurm_job"])
        assert ("OverSubscribe=NO" in job, "gres:gpu" in job) == (
            cell["exclusive"] == "True",
            cell["platform"] == "card",
        )
    assert {row["paired"] for row in project.table("comparisons", compare="platform")} == {"False"}

    project.write("mended", "")
    assert (
        "1 Slurm job will be submitted, for at most 0.2 node-hours"
        in project.run(*SLURM, "-n").output
    )
    assert (project.run(*SLURM).measured, submitted(project)) == (["flaky"], 1)
    (project.folder / "results/report.html").unlink()
    assert project.run("report").measured == []
    assert "n2" in project.report
    benchmarks["sorts"]["matrix"]["log2n"] = [8, 9]
    configure(project, platforms=platforms, benchmarks=benchmarks)
    outcome = project.run("report", expect=1)
    assert (outcome.measured, outcome.output.count("it has not been measured yet")) == ([], 4)


@on_two_nodes
def test_real_projects_run_again_exactly_when_they_should(project):
    configure(project, benchmarks=real_projects.lay_out(project))
    project.run(*SLURM)
    assert (project.run(*SLURM).measured, submitted(project)) == ([], 0)
    for name in real_projects.INPUTS:
        real_projects.set_input(project, name, 22)
    assert project.run(*SLURM).measured == sorted(real_projects.INPUTS)
    assert set(real_projects.shown(project).values()) == {22}
    real_projects.set_input(project, "static", 1)
    assert project.run(*SLURM).measured == []
    assert real_projects.shown(project)["static"] == 1


def running_job(project):
    begun = project.folder / "begun"
    wait_until(lambda: begun.exists() and begun.read_text().strip())
    job = begun.read_text().strip()
    begun.unlink()
    return job


@on_the_spare_node
def test_scheduler_faults_are_named_and_retried_with_larger_limits(project):
    run = "echo $SLURM_JOB_ID >begun; while [ -e hold ]; do sleep 0.1; "
    run += "[ ! -e greedy ] || head -c 3G /dev/zero | tail; done"
    configure(project, platforms=SPARE, benchmarks={"b": command(run, memory="1MB")})
    project.write("hold", "")
    project.write("greedy", "")
    process = project.start(*SLURM, "--retries", "2")
    first = running_job(project)
    wait_until(
        lambda: (
            slurm("squeue", "--noheader", "--states=all", "--jobs", first, "--format=%T")
            != "RUNNING"
        )
    )
    (project.folder / "greedy").unlink()
    second = running_job(project)
    limits = [
        slurm("squeue", "--noheader", "--states=all", "--jobs", job, "--format=%m %l")
        for job in (first, second)
    ]
    assert limits == ["2002M 12:00", "4004M 24:00"]
    slurm("scancel", second)
    node = slurm("squeue", "--noheader", "--jobs", running_job(project), "--format=%N")
    try:
        slurm("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
        output = process.communicate(timeout=300)[0]
    finally:
        subprocess.run(["scontrol", "update", f"NodeName={node}", "State=RESUME"])  # if still down
    assert process.returncode == 1
    assert re.findall(r"Measuring b: spare failed: Slurm job \d+: (.*?);", output) == [
        "it ran out of memory",
        "it was cancelled",
        "its node failed",
    ]
    assert "its node failed" in project.report
    (project.folder / "hold").unlink()
    assert project.run(*SLURM).measured == ["b"]


@on_two_nodes
def test_a_retry_continues_the_rounds_of_a_job_that_was_stopped(project):
    project.edit("measure/group.py", "WORTH_KEEPING_S = 60", "WORTH_KEEPING_S = 0.001")
    run = (
        "if [ $KERNELSWEEP_ROUND = 3 ] && mkdir once; then echo $SLURM_JOB_ID >begun; sleep 600; fi"
    )
    configure(project, benchmarks={"b": command(run, rounds=5)})
    process = project.start(*SLURM, "--retries", "1")
    slurm("scancel", running_job(project))
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert [[line["round"] for line in lines[1:-1]] for lines in project.attempts()] == [
        [0, 1, 2],
        [3, 4],
    ]
    assert project.table("cells")[0]["rounds"] == "5"


@on_two_nodes
def test_mixed_hardware_and_a_job_that_outlives_its_snakemake(project):
    # Once the probe has run, every node reports other hardware.
    project.at_python_start("""
        import os
        if "SLURM_JOB_ID" in os.environ and "measure" in __import__("sys").orig_argv:
            os.cpu_count = lambda: 96
        """)
    configure(
        project,
        benchmarks={
            "b": command("echo $SLURM_JOB_ID >begun; while [ -e hold ]; do sleep 0.1; done")
        },
    )
    project.write("hold", "")
    killed = project.start(*SLURM)
    orphan = running_job(project)
    os.killpg(killed.pid, signal.SIGKILL)
    second = project.start(*SLURM)
    duplicate = running_job(project)
    (project.folder / "hold").unlink()
    assert second.wait(300) == 0
    wait_until(lambda: len(project.raw()) == 2)
    assert {attempt[0]["slurm_job"] for attempt in project.attempts()} == {orphan, duplicate}
    (cell,) = project.table("cells")
    assert cell["slurm_job"] in (orphan, duplicate)  # whichever wrote the receipt last
    assert "96 CPUs" in cell["cpu"]
    assert (project.run(*SLURM).measured, submitted(project)) == ([], 1), (
        "only the probe is refreshed"
    )


@on_two_nodes
def test_ctrl_c_cancels_the_jobs(project):
    configure(project, benchmarks={"b": command("echo $SLURM_JOB_ID >begun; sleep 500")})
    process = project.start(*SLURM)
    job = running_job(project)
    os.killpg(process.pid, signal.SIGINT)
    assert "the next run does only what is missing" in process.communicate(timeout=300)[0]
    state = ("squeue", "--noheader", "--states=all", "--jobs", job, "--format=%T")
    wait_until(lambda: slurm(*state) == "CANCELLED")
    assert project.raw() == {}


def test_a_partition_that_is_not_there(project):
    configure(project, platforms={"p": {"partition": "nowhere"}}, benchmarks={"b": command("true")})
    assert "Slurm lists no partition 'nowhere'" in project.run(*SLURM, expect=1).output


def test_a_job_that_slurm_refuses(project):
    configure(project, platforms={"p": {"constraint": "frist"}}, benchmarks={"b": command("true")})
    assert re.search(
        "the cluster refused it: .*Invalid feature", project.run(*SLURM, expect=1).output
    )


def test_the_script_leaves_another_slurm_alone():
    hidden = "mount -t tmpfs none /etc/slurm && echo ClusterName=real >/etc/slurm/slurm.conf"
    script = f"{hidden} && ! {REPOSITORY}/tools/test-cluster start && cat /etc/slurm/*"
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script], capture_output=True, text=True
    )
    assert (done.stdout, "nothing was touched" in done.stderr) == ("ClusterName=real\n", True)
