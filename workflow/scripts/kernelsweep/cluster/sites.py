"""The place where a job runs, and what it asks for there."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.config import ConfigError
from kernelsweep.campaign.platforms import Platform
from kernelsweep.cluster import slurm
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
class Site:
    """A platform, as seen by a job that does or does not ask for a GPU."""

    name: str = ""  # empty if the configuration names no platform, or the run is local
    platform: Platform | None = None  # None for this machine
    gpu: bool = False
    nodes: slurm.Nodes | None = field(default=None, repr=False)  # known on Slurm

    @property
    def setup(self) -> str:
        return self.platform.setup if self.platform else ""

    @property
    def exclusive(self) -> bool | None:
        """Whether a timed job gets its node to itself. None for this machine."""
        return (self.platform.exclusive and self.nodes is not None) if self.platform else None

    def resources(
        self,
        seconds: float,
        memory_bytes: int = 0,
        cpus: int = 1,
        gpus: int = 1,
        timed: bool = False,
    ) -> Resources | None:
        if not (platform := self.platform):
            return None
        nodes = self.nodes or slurm.Nodes(cpus, _UNLIMITED, _UNLIMITED, False)
        exclusive = timed and self.exclusive
        model, _, count = (platform.gpus or "1").rpartition(":")
        gres = ":".join(filter(None, ("gpu", model, str(max(gpus, int(count))))))
        return Resources(
            # An exclusive job's step still gets only the CPUs that it asks for.
            cpus_per_task=nodes.cpus if exclusive else min(cpus, nodes.cpus),
            runtime=math.ceil((seconds + START_UP_S) / 60),
            mem_mb=BASE_MEMORY_MB + math.ceil(1.25 * memory_bytes / 2**20),
            slurm_partition=platform.partition,
            slurm_account=platform.account,
            qos=platform.qos,
            constraint=platform.constraint,
            gres=gres if self.gpu else None,
            slurm_extra="--exclusive" if exclusive else None,
            most_runtime=int(min(nodes.most_minutes, _UNLIMITED)),
            most_mem_mb=nodes.memory_mb,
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
        nodes = slurm.nodes_of(platform) if executor is Executor.SLURM else None
        if executor is Executor.SLURM and not nodes:
            key = f"platforms.{name or 'NAME'}.partition"
            what = (
                f"partition {platform.partition!r}" if platform.partition else "default partition"
            )
            raise ConfigError(key, f"Slurm lists no {what}. Check `sinfo`.")
        has_gpus = nodes.has_gpus if nodes else platform.offers_gpus
        sites.append(Site(name, platform, needs_gpu and has_gpus and platform.gpus != "0", nodes))
    return sites
