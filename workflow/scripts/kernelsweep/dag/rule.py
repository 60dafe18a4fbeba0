"""The functions that a rule's directives call, each answered from the job's request."""

import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from kernelsweep.cluster.sites import on_try
from kernelsweep.dag.campaign import Campaign
from kernelsweep.layout import RESULTS, log_of
from kernelsweep.model.requests import DerivedRequest, Request, Resources

_CLUSTER_RESOURCES = [f.name for f in fields(Resources) if not f.name.startswith("most_")]
_WHEN_LOCAL = {"runtime": 1, "mem_mb": 1}  # unused there, but Snakemake insists on numbers


@dataclass(frozen=True, repr=False)
class Launch:
    """A job's command line, made only when it is printed: most jobs of a DAG never run."""

    campaign: Campaign
    stage: str
    job: str
    request: Request

    def __str__(self) -> str:
        invocation, results, request = self.campaign.invocation, self.campaign.results, self.request
        in_conda = invocation.uses_conda and not isinstance(request, DerivedRequest)
        words = ["python" if in_conda else sys.executable, "-P", "-m", "kernelsweep.stages"]
        words += [self.stage, str(results), self.job]
        words += ["--slurm"] * (invocation.is_remote and "SLURM_JOB_ID" in os.environ)
        # `module` and activation scripts are not written for Snakemake's strict shell.
        setup = request.setup and f"set +eu; eval {shlex.quote(request.setup)} || exit; set -eu; "
        code = shlex.quote(os.path.abspath(results / (request.code or self.campaign.code.folder)))
        return f'{setup}PYTHONPATH={code}"${{PYTHONPATH:+:$PYTHONPATH}}" exec {shlex.join(words)}'


class Jobs:
    """Those of one rule. Snakemake passes each function the arguments that it names."""

    def __init__(self, campaign: Campaign, stage: str, pattern: str) -> None:
        """`pattern` is the job's output within the results folder, with its wildcards."""
        self._campaign, self._stage, self._pattern = campaign, stage, pattern
        self.output, self.log = f"{RESULTS}/{pattern}", f"{RESULTS}/{log_of(pattern)}"

    def _job(self, wildcards: Any) -> str:
        return self._pattern.format_map(dict(wildcards.items()))

    def _request(self, wildcards: Any) -> Request:
        return self._campaign.request(self._job(wildcards))

    def inputs(self, wildcards: Any) -> list[str]:
        return [f"{RESULTS}/{name}" for name in self._campaign.inputs(self._job(wildcards))]

    def environment(self, wildcards: Any) -> str:
        return f"../envs/{self._request(wildcards).environment}.yaml"

    def threads(self, wildcards: Any) -> int:
        """Here, a timed job claims every core, so that Snakemake starts nothing beside it."""
        resources = self._request(wildcards).resources
        return resources.cpus_per_task if resources else self._campaign.workflow.cores

    def _resource(self, name: str) -> Callable[[Any, int], object]:
        def value(wildcards: Any, attempt: int) -> object:
            first = self._request(wildcards).resources
            return getattr(on_try(first, attempt), name) if first else _WHEN_LOCAL.get(name)

        return value

    def _try(self, wildcards: Any, attempt: int) -> int:
        """Snakemake asks for resources only of jobs that it will run, so the request is written now."""
        self._campaign.hand_over(self._job(wildcards))
        return attempt

    @property
    def resources(self) -> dict[str, Callable[[Any, int], object]]:
        asked = {name: self._resource(name) for name in _CLUSTER_RESOURCES}
        return asked | {"try_number": self._try}

    def state(self, wildcards: Any) -> str:
        return self._campaign.state(self._job(wildcards))

    def launch(self, wildcards: Any, output: Any) -> Launch:
        """Naming `output` marks the parameter as derived, so a change in it runs no job again."""
        return Launch(self._campaign, self._stage, self._job(wildcards), self._request(wildcards))
