"""Where each group runs, and the probe of that place."""

from dataclasses import dataclass
from pathlib import Path

from kernelsweep.backends.probe import Machine
from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.platforms import Platform
from kernelsweep.pipeline import slurm
from kernelsweep.suites.interface import Cell


@dataclass(frozen=True)
class Site:
    """A platform, as a job sees it that does or does not ask for a GPU."""

    name: str = ""  # empty if the configuration names no platform, or the run is local
    platform: Platform | None = None  # None for this machine
    gpu: bool = False


def sites_of(
    benchmark: Benchmark, group: list[Cell], platforms: dict[str, Platform] | None
) -> list[Site]:
    """`platforms` is None in a local run. Unless it names some, a group takes the first that suits it."""
    if platforms is None:
        return [Site()]
    needs_gpu = any(map(benchmark.suite.needs_gpu, group))
    suitable = [name for name, platform in platforms.items() if platform.offers_gpus == needs_gpu]
    sites = []
    for name in benchmark.settings.platforms or [*suitable, *platforms, ""][:1]:
        platform = platforms.get(name, Platform())
        nodes = slurm.nodes_of(platform)
        if not nodes:
            partition = (
                f"partition {platform.partition!r}" if platform.partition else "default partition"
            )
            raise SystemExit(
                f"Slurm lists no {partition}. Check `sinfo`, and set platforms.{name or 'NAME'}.partition."
            )
        sites.append(Site(name, platform, needs_gpu and nodes.has_gpus and platform.gpus != "0"))
    return sites


@dataclass(frozen=True)
class Probed:
    machine: Machine
    file: Path | None = None  # where a cluster's probe is kept between runs
