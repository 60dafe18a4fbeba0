"""Which probes a run needs, and which of them a cluster has already answered."""

import functools
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kernelsweep.backends.probe import Machine, probe
from kernelsweep.files import digest, read_json
from kernelsweep.layout import PLATFORMS
from kernelsweep.pipeline.requests import PROBE, Request, probe_request
from kernelsweep.pipeline.sites import Probed, Site


class Probes:
    def __init__(
        self,
        run: str,
        queries: dict[str, Any],
        uses_conda: bool,
        reprobe: bool,
        wait: Callable[[str], object] | None,
    ) -> None:
        """`wait` raises until an environment's probe jobs have run. Without it, no job can run."""
        self._run, self._queries, self._uses_conda, self._reprobe, self._wait = (
            run,
            queries,
            uses_conda,
            reprobe,
            wait,
        )
        self.here = functools.cache(lambda: probe(queries))
        self.of = functools.cache(self._of)
        self.guessed = False
        self._kept = functools.cache(self._kept_file)

    def _kept_file(self, site: Site, environment: str) -> Path:
        # What the login node can see of the software is in the name, so a change brings a new probe.
        seen = (self.here().versions, self.here().tools, sys.executable, self._uses_conda)
        return PLATFORMS / f"{digest(repr(site), environment, seen)}.json"

    def _path(self, site: Site, environment: str) -> str:
        return PROBE.format(run=self._run, environment=environment, key=digest(repr(site)))

    def _is_known(self, site: Site, environment: str) -> bool:
        return (
            self._kept(site, environment).exists() and not self._reprobe
            if site.platform
            else not self._uses_conda
        )

    def requests(self, sites: set[Site], environment: str) -> dict[str, Request]:
        """The jobs to run, by their paths."""
        return {
            self._path(site, environment): probe_request(
                site, self._queries, self._kept(site, environment) if site.platform else None
            )
            for site in sites
            if not self._is_known(site, environment)
            and (environment == "cpu" or self.of(site, "cpu").machine.hardware.gpu)
        }

    def _of(self, site: Site, environment: str) -> Probed:
        if environment == "cuda" and not self._uses_conda:  # then one Python serves both
            return self.of(site, "cpu")
        kept = self._kept(site, environment) if site.platform else None
        receipt = Path(f"{self._path(site, environment)}.receipt")
        if not receipt.exists() and self._is_known(site, environment):
            return Probed(Machine.from_json(read_json(kept)) if kept else self.here(), kept)
        if not self._wait:
            self.guessed = True
            return Probed(_able_to_run_anything(self.here()) if site.platform else self.here())
        self._wait(environment)
        return Probed(Machine.from_json(read_json(receipt)), kept)


def _able_to_run_anything(machine: Machine) -> Machine:
    """Stands in for a node that is not probed yet, so that a dry run gives an upper bound."""
    fields = asdict(machine)
    gpu = {
        "name": "unknown",
        "architecture": "sm_80",
        "memory_bytes": 2**50,
        "driver": "",
        "bus_id": "",
    }
    features = re.sub("(^|,)-", r"\1+", machine.hardware.cpu_features)
    fields["hardware"] |= {
        "cpu": "unknown",
        "cpu_features": features,
        "usable_cpus": 2**20,
        "memory_bytes": 2**50,
        "gpu": gpu,
    }
    return Machine.from_json(fields | {"cuda_versions": {"cupy": "unknown"}})
