"""The machine behind each site. On a cluster or under conda, a job has to look."""

import functools
import re
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from kernelsweep.backends.allocation import allocated_nodes
from kernelsweep.backends.probe import probe
from kernelsweep.cluster.sites import Need, Site
from kernelsweep.files import digest
from kernelsweep.layout import OUTDATED, PLATFORMS, slug
from kernelsweep.model.machine import Gpu, Machine, Room
from kernelsweep.model.observed import Observed
from kernelsweep.model.requests import ProbeRequest
from kernelsweep.records import load_if_whole, load_record

Environment = Literal["cpu", "cuda"]
PROBE_S = 300
VOUCHES_S = 3600  # for the files on a node, which can be upgraded without a sign on this machine
_Stored = tuple[dict[str, Observed], dict[str, str]]
Probed = tuple[Machine, str | None]  # with the job that found it
Prober = Callable[[Site, Environment], Probed]


class Unprobed(Exception):
    """The plan depends on a probe job, the argument, that has yet to run."""


class Probes:
    def __init__(self, results: Path, stored: Callable[[], _Stored], uses_conda: bool) -> None:
        """`stored` gives the inputs that a probe checks, and a view of those that differ from here."""
        self._results, self._stored, self._uses_conda = results, functools.cache(stored), uses_conda
        self.requests: dict[str, ProbeRequest] = {}
        self.job_for = functools.cache(self._job_for)
        self.of = functools.cache(self._of)

    @functools.cached_property
    def _here(self) -> Machine:
        machine, nodes = probe(), len(allocated_nodes())
        room = Room(nodes, machine.hardware.usable_cpus) if nodes else None
        return replace(machine, room=room)

    def _job_for(self, site: Site, environment: Environment) -> str | None:
        """None if jobs there see what this process sees."""
        if not (site.platform or self._uses_conda):
            return None
        # The software that this machine can see is in the name, so a change brings a new probe.
        (observed, differing), here = self._stored(), self._here
        seen = (here.versions, here.search_paths, differing, sys.executable, self._uses_conda)
        job = f"{PLATFORMS}/{slug(site.name or 'default')}-{digest(repr(site), environment, seen)}.json"
        self.requests[job] = ProbeRequest(
            title=f"Probing {site.name or 'the hardware'}{' with a GPU' * site.gpu}",
            environment=environment,
            setup=site.setup,
            resources=site.resources(Need(PROBE_S)),
            observed=observed,
        )
        return job

    def _of(self, site: Site, environment: Environment) -> Probed:
        if environment == "cuda" and not self._uses_conda:  # then one Python serves both
            return self.of(site, "cpu")
        if not (job := self.job_for(site, environment)):
            return self._here, None
        if not (self._results / job).exists():
            raise Unprobed(job)
        machine = load_record(Machine, self._results / job)
        return site.offering(machine) if site.platform else replace(
            machine, room=self._here.room
        ), job

    def at_best(self, site: Site, environment: Environment) -> Probed:
        """With a guess for what is not probed yet, so that a dry run can give an upper bound."""
        try:
            return self.of(site, environment)
        except Unprobed:
            return site.offering(_able_to_run_anything(self._here)), None

    @property
    def missing(self) -> list[str]:
        return [job for job in self.requests if not (self._results / job).exists()]

    def _is_outdated(self, path: Path) -> bool:
        observed, differing = self._stored()
        if path.with_suffix(OUTDATED).exists() or not (machine := load_if_whole(Machine, path)):
            return True
        # Where a node's files differ from those here, a change in them cannot be seen from here.
        is_blind = any(map(machine.unchanged.get, differing))
        return is_blind or (bool(observed) and time.time() - path.stat().st_mtime > VOUCHES_S)

    def forget(self, every: bool) -> None:
        for path in (self._results / PLATFORMS).glob("*.json"):
            if every or self._is_outdated(path):
                path.unlink()
                path.with_suffix(OUTDATED).unlink(missing_ok=True)


def _able_to_run_anything(machine: Machine) -> Machine:
    features = re.sub("(^|,)-", r"\1+", machine.hardware.cpu_features)
    gpu = Gpu("unknown", "sm_80", 2**50, "", "")
    hardware = replace(machine.hardware, cpu="unknown", cpu_features=features, gpu=gpu)
    hardware = replace(hardware, cpus=2**20, memory_bytes=2**50)
    return replace(machine, hardware=hardware, cuda_versions={"cupy": "unknown"})
