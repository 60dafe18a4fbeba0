"""What the terminal says: the jobs' cost, a line as each starts or fails, and how the run ended."""

import itertools
import logging
import signal
import threading
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import snakemake_logger_plugin_kernelsweep as plugin
from kernelsweep import layout
from kernelsweep.cluster.sites import Executor, on_try
from kernelsweep.cluster.slurm import QueuedJob
from kernelsweep.dag.folder import clear_errors
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.requests import MeasureRequest, Request
from kernelsweep.model.results import Outcome
from kernelsweep.plan.jobs import Plan
from kernelsweep.plan.probes import Probes
from kernelsweep.plan.reasons import NEW
from kernelsweep.readers.text import output_end
from kernelsweep.records import load_record
from kernelsweep.stages.stamps import is_stamped
from kernelsweep.store.attempts import time_of
from kernelsweep.wording import count, format_duration, printable, reused


def _end_of(file: str) -> str:
    return Path(file).read_text(errors="replace")[-10_000:] if Path(file).is_file() else ""


def note_ctrl_c() -> None:
    def interrupt(*_: object) -> None:
        plugin.is_interrupted = True
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)


def cluster_cost(plan: Plan, probes: Probes) -> str:
    requests = [*map(probes.requests.get, probes.missing), *map(plan.keyed.get, plan.pending)]
    asked = (on_try(request.resources, 1) for request in requests if request and request.resources)
    hours = sum(one.runtime * (one.nodes or 1) for one in asked) / 60
    bound = " That is an upper bound, as the nodes are not probed yet." * bool(probes.missing)
    jobs = count(len(requests), "Slurm job")
    return f"{jobs} will be submitted, for at most {hours:.1f} node-hours before any retry.{bound}"


class Progress:
    def __init__(self, results: Path, executor: Executor) -> None:
        self._results, self._executor = results, executor
        self.requests: ChainMap[str, Any] = ChainMap()  # by job
        self._plan, self._has_salvaged = Plan({}), False
        self._waiting: dict[str, float] = {}  # the budget of each job that has yet to start
        self._causes: dict[str, str] = {}
        self.ended: dict[str, QueuedJob] = {}  # the Slurm jobs that have failed, by number

    def expect(self, plan: Plan) -> None:
        self._plan = plan
        goals = {job: getattr(plan.keyed[job], "goal", None) for job in plan.pending}
        self._waiting = {job: goal.budget_s if goal else 0 for job, goal in goals.items()}
        self.requests.maps += [plan.keyed, plan.derived]

    def _job_of(self, logs: Sequence[str]) -> str:
        return logs[0].removeprefix(f"{self._results}/logs/").removesuffix(".log") if logs else ""

    def _lacking(self, job: str) -> list[str]:
        """The outputs that are missing, of a job or of the groups that share it."""
        members = getattr(self.requests.get(job), "members", [job])
        return [member for member in members if not (self._results / member).exists()]

    def groups_left(self, logs: Sequence[str]) -> int:
        return len(self._lacking(self._job_of(logs)))

    def line_for(self, event: plugin.JobEvent) -> str | None:
        """None if the job is not one of ours."""
        job = self._job_of(event.logs)
        if job not in self.requests:
            return "" if job == layout.GATE else None  # the summary says why the gate failed
        title = self.requests[job].title
        if event.has_failed and plugin.is_interrupted:
            return ""
        if event.has_failed:
            before, self._causes[job] = (
                self._causes.get(job),
                self._cause(event, self.requests[job]),
            )
            return printable(f"{title} failed: {self._causes[job]}") * (before != self._causes[job])
        if job not in self._waiting:
            return printable(title)
        left_s, total = sum(self._waiting.values()), len(self._plan.pending)
        if self.requests[job].reason not in ("", NEW):
            title += f", as {self.requests[job].reason}"
        if self._waiting.pop(job) and left_s >= 1 and self._executor is Executor.LOCAL:
            title += f" (budgets left: {format_duration(left_s)})"
        return printable(f"[{total - len(self._waiting)}/{total}] {title}")

    def _cause(self, event: plugin.JobEvent, request: Request) -> str:
        own = output_end(_end_of(event.logs[0]))
        if queued := self.ended.get(event.cluster_job or ""):
            known = queued.cause_of_failure("".join(map(_end_of, event.logs[1:])))
            return f"Slurm job {event.cluster_job}: {known or own or 'see .snakemake/slurm_logs/'}"
        if request.resources and event.message and not (event.cluster_job or own):
            unindented = itertools.takewhile(lambda s: s[:1] != " ", event.message.splitlines())
            return f"the cluster refused it: {output_end(' '.join(unindented))}"
        return own or "it was killed, or had no room for its log; run again"

    def _failure_of(self, job: str) -> Failure:
        causes = filter(None, map(self._causes.get, (job, *self.requests[job].inputs)))
        reasons = [f"its job failed: {cause}" for cause in causes]
        return Failure(Cause.JOB, [*reasons, "the run was stopped before its job ended"][0])

    def _has_report(self, results: Path) -> bool:
        request = self._plan.derived.get(layout.REPORT)
        return request is not None and is_stamped(layout.REPORT, request, results)

    def print_summary(self, results: Path) -> None:
        """At exit, since Snakemake calls no hook in a module, or when there is nothing to do."""
        if self._has_salvaged or self._has_report(results):
            groups = [
                r
                for r in self._plan.keyed.values()
                if isinstance(r, MeasureRequest) and not r.is_a_profile
            ]
            line = reused([time_of(group.answer) for group in groups if group.answer], len(groups))
            summary = load_record(Outcome, results / layout.OUTCOME).summary
            click.echo("\n" + "\n".join(filter(None, (line, summary))))

    def report_despite_errors(self, logger: logging.Logger) -> None:
        """Snakemake makes no tables while a receipt is missing. We do, and they say why."""
        if self._has_report(self._results):  # only the gate has failed
            return
        plugin.catch_up(logger)
        if missing := [job for job in self._plan.pending if not (self._results / job).exists()]:
            from kernelsweep.stages.derive import derive  # pandas and matplotlib are slow to import

            failures = {one: self._failure_of(job) for job in missing for one in self._lacking(job)}
            with clear_errors():
                derive(self._plan, self._results, failures)
            self._has_salvaged = True
        kept = "Finished results are kept, and the next run does only what is missing."
        print(
            "Stopped. " * plugin.is_interrupted + f"{kept} Logs: {self._results}/logs", flush=True
        )
