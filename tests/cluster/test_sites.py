"""What jobs ask of a cluster, from fixed answers of sinfo and squeue."""

import math

import pytest

from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import ConfigError, as_typed, load_configuration
from kernelsweep.campaign.platforms import Platform
from kernelsweep.cluster import slurm
from kernelsweep.cluster.sites import Executor, Site, on_try, sites_of
from project import benchmark, command

SINFO = """\
cpu*|64|256000|2-00:00:00|(null)|genoa,ib
cpu*|32+|128000|2-00:00:00|(null)|rome,ib
gpu|16|64000|30:00|gpu:a100:4|a100
long|8|1000|infinite|(null)|(null)
"""


@pytest.fixture(autouse=True)
def answers(monkeypatch):
    answers = {"sinfo": SINFO, "squeue": "FAILED\n"}
    monkeypatch.setattr(slurm, "_ask", lambda program, *_: answers[program])
    slurm.nodes_of.cache_clear()
    return answers


def sites(section, executor=Executor.SLURM, **platforms):
    configuration = load_configuration(
        [], as_typed({"benchmarks": {"b": section}, "platforms": platforms})
    )
    (found,) = expand(configuration)
    return sites_of(found, found.groups[0], configuration.platforms, executor)


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ({}, (32, 128000, 2880, False)),
        ({"constraint": "genoa"}, (64, 256000, 2880, False)),
        ({"partition": "gpu"}, (16, 64000, 30, True)),
        ({"partition": "long"}, (8, 1000, math.inf, False)),
    ],
)
def test_a_platform_has_what_all_its_nodes_have(platform, expected):
    assert slurm.nodes_of(Platform(**platform)) == slurm.Nodes(*expected)


def test_a_group_takes_the_first_platform_that_suits_it():
    platforms = {"card": {"partition": "gpu", "gpus": "a100:1"}, "plain": {}}
    (on_gpu,), (on_cpu,) = (
        sites(benchmark("sort", backend=b), **platforms) for b in ("cuda", "none")
    )
    assert (on_gpu.name, on_gpu.resources(0, gpus=2).gres) == ("card", "gpu:a100:2")
    assert (on_cpu.name, on_cpu.resources(0).gres) == ("plain", None)
    named = sites(command("true", platforms=["plain", "card"]), **platforms)
    assert [(site.name, site.gpu) for site in named] == [("plain", False), ("card", False)]
    assert sites(command("true"), Executor.LOCAL, **platforms) == [Site()]


def test_only_a_timed_job_takes_the_whole_node():
    (whole,), (shared,) = sites(command("true")), sites(command("true"), p={"exclusive": False})
    asked = [
        whole.resources(60, cpus=2, timed=True),
        whole.resources(60),
        shared.resources(60, cpus=99, timed=True),
    ]
    assert [(r.cpus_per_task, r.slurm_extra) for r in asked] == [
        (32, "--exclusive"),
        (1, None),
        (32, None),
    ]


def test_each_try_doubles_time_and_memory_up_to_the_partitions_limits():
    (site,) = sites(command("true"), p={"partition": "gpu"})
    tries = [on_try(site.resources(600, 16 * 2**30), number) for number in (1, 2, 3)]
    assert [(r.runtime, r.mem_mb) for r in tries] == [(12, 22480), (24, 44960), (30, 64000)]


def test_another_executor_never_asks_slurm(answers):
    answers.clear()
    (site,) = sites(command("true"), Executor.OTHER)
    asked = site.resources(600, cpus=4, timed=True)
    assert (site.exclusive, asked.cpus_per_task, asked.slurm_extra) == (False, 4, None)


def test_a_partition_that_slurm_lacks_is_named():
    with pytest.raises(
        ConfigError, match=r"platforms\.p\.partition: Slurm lists no partition 'cpus'"
    ):
        sites(command("true"), p={"partition": "cpus"})


@pytest.mark.parametrize(
    ("state", "log", "cause"),
    [
        ("TIMEOUT", "", "it reached Slurm's time limit"),
        ("OUT_OF_MEMORY", "", "it ran out of memory"),
        ("FAILED", "slurmstepd: error: StepId=3.0 exceeded memory limit", "it ran out of memory"),
        ("NODE_FAIL", "", "its node failed"),
        ("FAILED", "", None),
    ],
)
def test_the_cause_of_a_failure(answers, state, log, cause):
    answers["squeue"] = f"{state}\n"
    found = slurm.cause_of_failure("3", log)
    assert (found and found.partition(";")[0]) == cause
