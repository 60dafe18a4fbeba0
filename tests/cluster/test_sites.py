"""What jobs ask of a cluster, from fixed answers of scontrol."""

import functools
import math

import pytest

from kernelsweep.backends.probe import probe
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import ConfigError, as_typed, load_configuration
from kernelsweep.campaign.platforms import Platform
from kernelsweep.cluster import nodes
from kernelsweep.cluster.sites import Executor, Need, Site, on_try, sites_of
from kernelsweep.cluster.slurm import QueuedJob
from kernelsweep.model.machine import Room
from project import benchmark, command

PARTITIONS = """\
PartitionName=cpu Default=YES MaxNodes=UNLIMITED MaxTime=2-00:00:00 MaxMemPerNode=UNLIMITED
PartitionName=gpu Default=NO MaxNodes=UNLIMITED MaxTime=00:30:00
PartitionName=long Default=NO MaxNodes=1 MaxTime=UNLIMITED MaxCPUsPerNode=8 MaxMemPerNode=1000
"""
NODES = """\
NodeName=a1 CPUEfctv=64 CPUTot=64 AvailableFeatures=genoa,ib Gres=(null) RealMemory=256000 Partitions=cpu,long
NodeName=a2 CPUEfctv=64 AvailableFeatures=genoa,ib RealMemory=256000 Partitions=cpu,long Comment=was CPUEfctv=1
NodeName=b1 CPUTot=36 RealMemory=130000 CoreSpecCount=2 MemSpecLimit=2000 ThreadsPerCore=2 Partitions=cpu
NodeName=g1 CPUEfctv=16 CPUTot=16 AvailableFeatures=a100 Gres=gpu:a100:4 RealMemory=64000 Partitions=gpu
"""


@pytest.fixture(autouse=True)
def answers(monkeypatch):
    answers = {"partitions": PARTITIONS, "nodes": NODES}
    monkeypatch.setattr(nodes, "_records", functools.cache(nodes._records.__wrapped__))
    monkeypatch.setattr(nodes, "ask_slurm", lambda *words: answers[words[-1]])
    nodes.kinds_of.cache_clear()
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
        ({}, [(32, 128000, 2880, 3, False), (64, 256000, 2880, 3, False)]),
        ({"constraint": "ib&genoa"}, [(64, 256000, 2880, 2, False)]),
        ({"partition": "gpu,long"}, [(8, 1000, math.inf, 1, False), (16, 64000, 30, 1, True)]),
    ],
)
def test_a_platforms_nodes_are_known_without_what_is_reserved(platform, expected):
    assert nodes.kinds_of("p", Platform(**platform)) == tuple(nodes.NodeKind(*e) for e in expected)


@pytest.mark.parametrize(
    ("constraint", "holds"),
    [
        ("a|c", True),
        ("a&c", False),
        ("a,b", True),
        ("a|b&c", False),
        ("a|(b&c)", True),
        ("[c|a]&b", True),
        ("[c*1&a*2]", True),
        ("c*2", False),
    ],
)
def test_a_constraint_is_read_as_sbatchs_manual_says(constraint, holds):
    assert nodes.meets(constraint, ["a", "b"]) == holds


def test_a_job_may_ask_for_what_only_the_larger_nodes_have():
    (site,) = sites(command("true"))
    needs = [Need(0, cpus=48, is_timed=True), Need(0, 150 * 2**30, is_timed=True)]
    assert [site.resources(need).cpus_per_task for need in needs] == [64, 64]
    assert on_try(site.resources(needs[1]), 2).mem_mb == 256000
    assert site.offering(probe()).room == Room(nodes=3, cpus=64)


def test_a_group_takes_the_first_platform_that_suits_it():
    platforms = {"card": {"partition": "gpu", "gpus": "a100:1"}, "plain": {}}
    (on_gpu,), (on_cpu,) = (
        sites(benchmark("sort", backend=b), **platforms) for b in ("cuda", "none")
    )
    assert (on_gpu.name, on_gpu.resources(Need(0, gpus=2)).gres) == ("card", "gpu:a100:2")
    assert (on_cpu.name, on_cpu.resources(Need(0)).gres) == ("plain", None)
    named = sites(command("true", platforms=["plain", "card"]), **platforms)
    assert [(site.name, site.gpu) for site in named] == [("plain", False), ("card", False)]
    assert sites(command("true"), Executor.LOCAL, **platforms) == [Site()]


def test_only_a_timed_job_takes_the_whole_node():
    (whole,), (shared,) = sites(command("true")), sites(command("true"), p={"exclusive": False})
    asked = [
        whole.resources(Need(60, cpus=2, is_timed=True)),
        whole.resources(Need(60)),
        shared.resources(Need(60, cpus=99, is_timed=True)),
    ]
    assert [(r.cpus_per_task, r.slurm_extra) for r in asked] == [
        (32, "--exclusive"),
        (1, None),
        (64, None),
    ]


def test_each_try_doubles_time_and_memory_up_to_the_partitions_limits():
    (site,) = sites(command("true"), p={"partition": "gpu"})
    tries = [on_try(site.resources(Need(600, 16 * 2**30)), number) for number in (1, 2, 3)]
    assert [(r.runtime, r.mem_mb) for r in tries] == [(12, 22480), (24, 44960), (30, 64000)]


def test_another_executor_never_asks_slurm(answers):
    answers.clear()
    (site,) = sites(command("true"), Executor.OTHER)
    asked = site.resources(Need(600, cpus=4, is_timed=True))
    assert (site.exclusive, asked.cpus_per_task, asked.slurm_extra) == (False, 4, None)


def test_a_partition_that_slurm_lacks_is_named():
    with pytest.raises(
        ConfigError, match=r"platforms\.p\.partition: Slurm lists no partition 'cpus'"
    ):
        sites(command("true"), p={"partition": "cpu,cpus"})


@pytest.mark.parametrize(
    ("state", "log", "cause"),
    [
        ("TIMEOUT", "", "it reached Slurm's time limit"),
        ("OUT_OF_MEMORY", "", "it ran out of memory"),
        ("FAILED", "slurmstepd: error: StepId=3.0 exceeded memory limit", "it ran out of memory"),
        ("NODE_FAIL", "", "its node failed"),
        ("FAILED", "", None),
        ("SPECIAL_EXIT", "", "it ended as SPECIAL_EXIT"),
        ("OF_A_LATER_SLURM", "", "it ended as OF_A_LATER_SLURM"),
    ],
)
def test_the_cause_of_a_failure(state, log, cause):
    assert not QueuedJob(state).goes_on
    found = QueuedJob(state).cause_of_failure(log)
    assert (found and found.partition(";")[0]) == cause


def test_a_pending_job_is_given_up_only_if_waiting_cannot_help():
    hopeless = ["InvalidAccount", "QOSMaxWallDurationPerJobLimit", "launch failed requeued held"]
    hopeful = [
        "Priority",
        "QOSMaxJobsPerUserLimit",
        "AssocGrpCpuLimit",
        "JobHeldUser",
        "PartitionDown",
    ]
    assert [r for r in hopeless + hopeful if QueuedJob("PENDING", r).goes_on] == hopeful


@pytest.mark.parametrize(
    ("section", "is_told"),
    [
        (command("x", platforms=["plain", "card"]), True),
        (command("x", platforms="card", gpus=0), False),
        (command("x", platforms="card", gpus=1), False),
        (command("x"), False),
        (benchmark("sort", log2n=4) | {"platforms": "card"}, False),
    ],
)
def test_a_program_that_is_sent_to_gpus_and_asks_for_none_is_told(section, is_told):
    platforms = {"card": {"gpus": 1}, "plain": {}}
    typed = as_typed({"benchmarks": {"b": section}, "platforms": platforms})
    (found,) = expand(load_configuration([], typed))
    notes = found.describe(has_platforms=True).notes
    assert ["on card got no GPU" in note for note in notes] == [True] * is_told
    assert not found.describe(has_platforms=False).notes
