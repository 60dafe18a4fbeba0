"""What the terminal says of the jobs: their cost, and a line as each starts or fails."""

import itertools
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kernelsweep.cluster import slurm
from kernelsweep.cluster.sites import Executor, on_try
from kernelsweep.layout import GATE
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.requests import MeasureRequest, Request
from kernelsweep.plan.jobs import Plan
from kernelsweep.readers.text import output_end
from kernelsweep.wording import count, format_duration, printable


def _end_of(file: Path) -> str:
    return file.read_text(errors="replace")[-10_000:] if file.is_file() else ""


def cluster_cost(plan: Plan, probing: Sequence[Request]) -> str:
    requests = [*probing, *(plan.requests[job] for job in plan.pending)]
    hours = sum(on_try(r.resources, 1).runtime for r in requests if r.resources) / 60
    bound = " That is an upper bound, as the nodes are not probed yet." * bool(probing)
    jobs = count(len(requests), "Slurm job")
    return f"{jobs} will be submitted, for at most {hours:.1f} node-hours before any retry.{bound}"


class Progress:
    def __init__(self, results: Path, executor: Executor) -> None:
        self._results, self._executor = results, executor
        self.known: list[Any] = []  # the requests by job: the probes', then the plan's
        self._waiting: dict[str, float] = {}  # the budget of each job that has yet to start
        self._total = 0
        self._causes: dict[str, str] = {}

    def expect(self, plan: Plan) -> None:
        self._waiting = {job: getattr(plan.requests[job], "budget_s", 0) for job in plan.pending}
        self._total = len(plan.pending)
        self.known.append(plan.requests)

    @property
    def requests(self) -> Mapping[str, Request]:
        return ChainMap(*self.known)

    def _job(self, log: str) -> str:
        return log.removeprefix(f"{self._results}/logs/").removesuffix(".log")

    def started(self, log: str) -> str | None:
        if not (request := self.requests.get(job := self._job(log))):
            return None
        if job not in self._waiting:
            return printable(request.title)
        left_s, is_timed = sum(self._waiting.values()), isinstance(request, MeasureRequest)
        del self._waiting[job]
        shows_budget = is_timed and left_s >= 1 and self._executor is Executor.LOCAL
        estimate = f" (budgets left: {format_duration(left_s)})" * shows_budget
        return printable(
            f"[{self._total - len(self._waiting)}/{self._total}] {request.title}{estimate}"
        )

    def failed(self, logs: list[str], cluster_job: str | None, message: str) -> str | None:
        """`logs` are the job's own, then the cluster's. `message` is the executor's."""
        if not (request := self.requests.get(job := self._job(logs[0]))):
            return "" if job == GATE else None  # the summary says why the gate failed
        own, theirs = output_end(_end_of(Path(logs[0]))), "".join(map(_end_of, map(Path, logs[1:])))
        cause = own or "it was killed, or had no room for its log; run again"
        if cluster_job and self._executor is Executor.SLURM:
            known = slurm.cause_of_failure(cluster_job, theirs)
            cause = f"Slurm job {cluster_job}: {known or own or 'see .snakemake/slurm_logs/'}"
        elif request.resources and message and not (cluster_job or own):
            unindented = itertools.takewhile(lambda line: line[:1] != " ", message.splitlines())
            cause = f"the cluster refused it: {output_end(' '.join(unindented))}"
        self._causes[job] = cause
        return printable(f"{request.title} failed: {cause}")

    def failure_of(self, job: str) -> Failure:
        """Why it left no output."""
        cause = next(filter(None, map(self._causes.get, (job, *self.requests[job].inputs))), None)
        return Failure(
            Cause.JOB,
            f"its job failed: {cause}" if cause else "the run was stopped before its job ended",
        )
