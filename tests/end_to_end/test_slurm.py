"""Campaigns on the real Slurm that tools/test-cluster starts."""

import functools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

import real_projects
from kernelsweep.cluster.slurm import queue
from project import MPI_AS_ROOT, REPOSITORY, TESTS_ALL, WHERE, benchmark, command, needs, wait_until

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
    assert outcome.measured == []
    assert "and 3 more: it has not been measured yet" in outcome.output


@on_two_nodes
def test_real_projects_run_again_exactly_when_they_should(project):
    names = sorted(real_projects.INPUTS) if TESTS_ALL else ["cmake", "mpi"]
    benchmarks = real_projects.lay_out(project)
    configure(project, benchmarks={name: benchmarks[name] for name in names})
    project.run(*SLURM)
    assert (project.run(*SLURM).measured, submitted(project)) == ([], 0)
    for name in names:
        real_projects.set_input(project, name, 22)
    assert project.run(*SLURM).measured == names
    assert set(real_projects.shown(project).values()) == {22}


def wait_for_state(job, state):
    """On its way there, a job is COMPLETING."""
    asked = ("squeue", "--noheader", "--states=all", "--jobs", job, "--format=%T")
    wait_until(lambda: slurm(*asked) == state)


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
    assert any(f"Waiting for Slurm job {orphan}, from an earlier" in line for line in second.stdout)
    (project.folder / "hold").unlink()
    assert (second.wait(300), submitted(project)) == (0, 1), "only the probe is refreshed"
    assert [attempt[0]["slurm_job"] for attempt in project.attempts()] == [orphan]
    assert "96 CPUs" in project.table("cells")[0]["cpu"]


@on_two_nodes
def test_ctrl_c_cancels_the_jobs(project):
    configure(project, benchmarks={"b": command("echo $SLURM_JOB_ID >begun; sleep 500")})
    process = project.start(*SLURM)
    job = running_job(project)
    os.killpg(process.pid, signal.SIGINT)
    assert "the next run does only what is missing" in process.communicate(timeout=300)[0]
    wait_for_state(job, "CANCELLED")
    assert project.raw() == {}


def test_a_partition_that_is_not_there(project):
    configure(project, platforms={"p": {"partition": "nowhere"}}, benchmarks={"b": command("true")})
    assert "Slurm lists no partition 'nowhere'" in project.run(*SLURM, expect=1).output


def test_a_job_in_a_hidden_partition_is_seen(monkeypatch):
    """As another user, since Slurm hides nothing from root."""
    nobody = 65534
    monkeypatch.setattr(os, "getuid", lambda: nobody)
    monkeypatch.setattr(subprocess, "run", functools.partial(subprocess.run, user=nobody, cwd="/"))
    job = slurm("sbatch", "--parsable", "--hold", "--partition=urgent", "--wrap=true")
    try:
        assert job not in slurm("squeue", "--noheader", "--format=%i").split()
        assert queue()[job].reason == "JobHeldUser"
    finally:
        slurm("scancel", job)


def test_a_constraint_that_no_node_meets(project):
    configure(project, platforms={"p": {"constraint": "frist"}}, benchmarks={"b": command("true")})
    assert "no node of cpu meets 'frist'" in project.run(*SLURM, expect=1).output


def stand_in(project, program, script):
    """Runs before the real one, for what the test cluster cannot show."""
    real = shutil.which(program)
    project.write(f"bin/{program}", f'#!/bin/bash\n{script}\nexec {real} "$@"\n').chmod(0o755)
    project.environment["PATH"] = f"{project.folder}/bin:{project.environment['PATH']}"


def test_a_wrong_account_is_named(project):
    stand_in(project, "sacctmgr", "echo physics; exit")
    configure(project, platforms={"p": {"account": "fisics"}}, benchmarks={"b": command("true")})
    output = project.run(*SLURM, expect=1).output
    assert len(re.findall("refused it: .*account fisics .*invalid.*physics", output)) == 1


@on_the_spare_node
def test_a_full_queue_a_silent_controller_and_a_forgotten_job(project):
    refuse = "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"
    stand_in(project, "sbatch", f"echo >>tries; [ $(wc -l <tries) -gt 4 ] || {{ {refuse}; }}")
    squeue = shutil.which("squeue")
    forget = f'{squeue} "$@" | grep -v COMPLETED; exit 0'
    stand_in(project, "squeue", f"echo >>asked; [ $(wc -l <asked) != 7 ] || exit 1; {forget}")
    configure(project, platforms=SPARE, benchmarks={"b": command("true")})
    outcome = project.run(*SLURM, "--retries", "0")
    assert (outcome.measured, submitted(project)) == (["b"], 2)
    assert "Waiting for room" in outcome.output
    assert "Slurm does not answer" in outcome.output


@on_the_spare_node
def test_a_shared_job_goes_on_after_preemption_and_its_time_limit(project):
    project.edit("plan/builds.py", "MOST_BATCHES = 4", "MOST_BATCHES = 1")
    run = "if [ {n} -gt 1 -a {n} -lt 4 ] && mkdir once{n}; then echo $SLURM_JOB_ID >begun; sleep 600; fi"
    run += "; if [ {n} = 5 ]; then scancel $SLURM_JOB_ID; sleep 600; fi"
    sweep = command(run, matrix={"n": [1, 2, 4, 3, 5]})
    configure(project, platforms=SPARE, benchmarks={"b": sweep})
    process = project.start(*SLURM, "--retries", "0")
    first = running_job(project)
    urgent = slurm(
        "sbatch", "--parsable", "-purgent", "--exclusive", "-o/dev/null", "--wrap=sleep 600"
    )
    try:
        wait_for_state(first, "PREEMPTED")
        pending = (re.match(r"Pending: Slurm job (\d+) \(\w", line) for line in process.stdout)
        assert any(found and int(found[1]) > int(urgent) for found in pending)
    finally:
        slurm("scancel", urgent)
    second = running_job(project)
    slurm("scontrol", "update", f"JobId={second}", "EndTime=now")
    assert process.wait(300) == 1
    wait_for_state(second, "TIMEOUT")
    cells = {cell["n"]: cell for cell in project.table("cells")}
    assert (cells["1"]["slurm_job"], cells["4"]["slurm_job"]) == (first, second)
    assert all("it was cancelled" in cells[n]["reason"] for n in "235")


@on_the_spare_node
def test_a_job_that_can_never_start_is_given_up(project):
    stand_in(project, "sbatch", 'set -- "$@" --time=5')  # beyond the partition's limit
    configure(project, platforms={"p": {"partition": "urgent"}}, benchmarks={"b": command("true")})
    output = project.run(*SLURM, "--retries", "0", expect=1).output
    # Slurm gives the first reason until its scheduler has looked at the job.
    assert re.search(r"it could never start \(Partition(Config|TimeLimit)\)", output)
    assert not slurm("squeue", "--noheader", "--partition=urgent", "--states=PENDING")


@on_two_nodes
def test_ranks_on_one_and_two_nodes(project):
    needs("mpicc", "mpirun", "addr2line")
    shutil.copytree(REPOSITORY / "examples", project.folder / "examples")
    project.environment |= MPI_AS_ROOT
    project.write("where.sh", WHERE)
    example = yaml.safe_load((REPOSITORY / "examples/mpi-openmp/campaign.yaml").read_text())
    hybrid = example["benchmarks"]["hybrid"] | {"run": "srun ./imbalance", "budget": 0}
    shapes = {"nodes": [1, 2, 1, 2, 2], "ranks": [1, 2, 2, 3, 4], "threads": [2, 2, 1, 1, 1]}
    where = command(
        "{launcher} sh where.sh seen.{launcher}.{nodes}.{ranks}",
        matrix={"launcher": ["srun", "mpirun"], "shape": list("abcde"), **shapes},
        tie=["shape", *shapes],
        compare=["launcher", "shape"],
    )
    hangs = command(
        "srun sleep 987", nodes=2, timeout=2, cleanup="sleep 1; ! pgrep -fx 'sleep 987' >left"
    )
    configure(project, benchmarks={"hybrid": hybrid, "where": where, "hangs": hangs})
    output = project.run(*SLURM, expect=1).output
    assert [c["benchmark"] for c in project.table("cells", status="failed")] == ["hangs"]
    assert (project.folder / "left").read_text() == ""
    for cell in project.table("cells", benchmark="where"):
        axes = {axis: cell[axis] for axis in ("launcher", "nodes", "ranks")}
        lines = (project.folder / ".".join(["seen", *axes.values()])).read_text().splitlines()
        seen = {tuple(line.replace("-", ",").split()) for line in lines}
        recorded = project.table("placement", benchmark="where", **axes)
        assert seen == {(row["host"], row["rank_cpus"].replace("-", ",")) for row in recorded}
        assert len(seen) == int(cell["ranks"])
        assert sorted(dict(seen)) == ["n1", "n2"][: int(cell["nodes"])]
        assert {len(cpus.split(",")) for _, cpus in seen} == {int(cell["threads"])}
    assert (
        len({c["slurm_job"] for c in project.table("cells", benchmark="hybrid", status="ok")}) == 1
    )
    (row,) = project.table("scaling", address="(program)", nodes="2", threads="1")
    assert float(row["rank_imbalance_percent"]) > 3 * abs(float(row["imbalance_percent"]))
    assert re.search(r"out of balance in imbalance.c:\d+: rank 1 takes", output)


@on_two_nodes
def test_a_run_inside_an_allocation_keeps_to_it(project):
    benchmarks = {"wide": command("true", threads=2), "both": command("srun uname", nodes=2)}
    configure(project, benchmarks=benchmarks)
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]  # as Slurm's cgroups would
    project.program = ("salloc", "-N2", "-n2", "srun", "-N1", "-n1", *one_cpu, *project.program)
    assert "needs 2 CPUs, and jobs here get 1" in project.run().output
    assert [row["host"] for row in project.table("placement")] == ["n1", "n2"]


def test_the_script_leaves_another_slurm_alone():
    hidden = "mount -t tmpfs none /etc/slurm && echo ClusterName=real >/etc/slurm/slurm.conf"
    script = f"{hidden} && ! {REPOSITORY}/tools/test-cluster start && cat /etc/slurm/*"
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script], capture_output=True, text=True
    )
    assert (done.stdout, "nothing was touched" in done.stderr) == ("ClusterName=real\n", True)
