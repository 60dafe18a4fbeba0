"""The place where a job runs, and what it asks for there."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.platforms import Platform
from kernelsweep.cluster.nodes import NodeKind, kinds_of
from kernelsweep.model.machine import Machine, Room
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import Resources

BASE_MEMORY_MB = 2000  # Snakemake, Python and the harness
START_UP_S = 120
_UNLIMITED = 10**7


class Executor(StrEnum):
    LOCAL = auto()
    SLURM = auto()
    OTHER = auto()  # any other of Snakemake's, whose nodes we cannot ask about


@dataclass(frozen=True)
class Need:
    """Of one job. Memory, CPUs and GPUs are those of each node."""

    seconds: float
    memory_bytes: int = 0
    cpus: int = 1
    gpus: int = 1
    nodes: int = 1
    is_timed: bool = False


@dataclass(frozen=True)
class Site:
    """A platform, as seen by a job that does or does not ask for a GPU."""

    name: str = ""  # empty if the configuration names no platform, or the run is local
    platform: Platform | None = None  # None for this machine
    gpu: bool = False
    kinds: tuple[NodeKind, ...] = field(default=(), repr=False)  # known on Slurm

    @property
    def setup(self) -> str:
        return self.platform.setup if self.platform else ""

    @property
    def exclusive(self) -> bool | None:
        """Whether a timed job gets its node to itself. None for this machine."""
        return (self.platform.exclusive and bool(self.kinds)) if self.platform else None

    def offering(self, probed: Machine) -> Machine:
        """A probe is confined to what it asked for, but the next job may ask for more."""
        cpus = probed.hardware.cpus
        room = Room(_UNLIMITED, cpus)
        if self.kinds:
            cpus = min(kind.cpus for kind in self.kinds)
            room = Room(max(k.most_nodes for k in self.kinds), max(k.cpus for k in self.kinds))
        return replace(probed, hardware=replace(probed.hardware, usable_cpus=cpus), room=room)

    def resources(self, need: Need) -> Resources | None:
        if not (platform := self.platform):
            return None
        memory_mb = BASE_MEMORY_MB + math.ceil(1.25 * need.memory_bytes / 2**20)
        kinds = self.kinds or [NodeKind(need.cpus, _UNLIMITED, _UNLIMITED, _UNLIMITED, False)]
        cpus = min(need.cpus, max(kind.cpus for kind in kinds))
        kinds = [kind for kind in kinds if kind.cpus >= cpus]
        most_mem_mb = max(kind.memory_mb for kind in kinds)
        kinds = [kind for kind in kinds if kind.memory_mb >= min(memory_mb, most_mem_mb)]
        exclusive = need.is_timed and self.exclusive
        model, _, count = (platform.gpus or "1").rpartition(":")
        gres = ":".join(filter(None, ("gpu", model, str(max(need.gpus, int(count))))))
        nodes = need.nodes if need.nodes > 1 else None
        return Resources(
            # An exclusive job's step still gets only the CPUs that it asks for.
            cpus_per_task=min(kind.cpus for kind in kinds) if exclusive else cpus,
            runtime=math.ceil((need.seconds + START_UP_S) / 60),
            mem_mb=memory_mb,
            # One task on each node holds its CPUs, and each cell divides them among its ranks.
            nodes=nodes,
            tasks=None if self.gpu else nodes,  # with GPUs, the plugin would take it per GPU
            slurm_partition=platform.partition,
            slurm_account=platform.account,
            qos=platform.qos,
            constraint=platform.constraint,
            gres=gres if self.gpu else None,
            slurm_extra="--exclusive" if exclusive else None,
            most_runtime=int(min(max(kind.most_minutes for kind in kinds), _UNLIMITED)),
            most_mem_mb=most_mem_mb,
        )


def on_try(first: Resources, number: int) -> Resources:
    """Time and memory double with each try after the first, up to what the partition allows."""
    factor = 2 ** (number - 1)
    runtime = min(first.runtime * factor, first.most_runtime)
    return replace(first, runtime=runtime, mem_mb=min(first.mem_mb * factor, first.most_mem_mb))


def sites_of(
    benchmark: Benchmark, group: list[Cell], platforms: Mapping[str, Platform], executor: Executor
) -> list[Site]:
    if executor is Executor.LOCAL:
        return [Site()]
    needs_gpu, sites = any(map(benchmark.suite.needs_gpu, group)), []
    for name in benchmark.platforms_for(group, platforms):
        platform = platforms.get(name, Platform())
        kinds = kinds_of(name, platform) if executor is Executor.SLURM else ()
        with_gpus = tuple(kind for kind in kinds if kind.has_gpus)
        gpu = (
            needs_gpu
            and platform.gpus != "0"
            and bool(with_gpus if kinds else platform.offers_gpus)
        )
        sites.append(Site(name, platform, gpu, with_gpus if gpu else kinds))
    return sites
