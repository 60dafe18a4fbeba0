"""Snakemake's Slurm executor submits our jobs. We follow them, since it can wait for ever.

It does so for a job that is preempted, hidden, forgotten or unable to start, and after one failed query.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

from snakemake_executor_plugin_slurm import Executor as PluginsExecutor

from kernelsweep.backends.allocation import ask_slurm
from kernelsweep.cluster import slurm
from kernelsweep.cluster.slurm import QueuedJob
from kernelsweep.dag.progress import Progress
from kernelsweep.files import digest
from kernelsweep.wording import count

LONGEST_POLL_S = 30
MOST_SILENT_S = 1800  # a controller's restart takes minutes
MOST_REFUSALS = 10  # while none of the user's jobs is in the queue to make room


def _mark(results: Path) -> str:
    """Ends the name of each job, whichever run in this folder has submitted it."""
    return f"_{digest(str(results.resolve()))}"


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _listed(jobs: Iterable[str]) -> str:
    first, *others = jobs
    return f"Slurm job {first}" + f" and {count(len(others), 'other')}" * bool(others)


def wait_for_earlier_jobs(results: Path) -> set[str]:
    """Those of a run that was killed. Their results will be in the store. Returns their numbers."""
    seen, began = set[str](), time.monotonic()
    try:
        while earlier := [
            number
            for number, job in (slurm.queue() or {}).items()
            if job.name.endswith(_mark(results)) and job.goes_on
        ]:
            if not seen:
                _say(f"Waiting for {_listed(earlier)}, from an earlier run. Ctrl-C cancels them.")
            seen.update(earlier)
            time.sleep(min(2 + (time.monotonic() - began) / 20, LONGEST_POLL_S))
    except KeyboardInterrupt:
        ask_slurm("scancel", *seen)
        sys.exit("Stopped.")
    return seen


class FollowingExecutor(PluginsExecutor):
    """Each job is Snakemake's SubmittedJobInfo."""

    def __init__(self, workflow: Any, logger: Any, progress: Progress, results: Path) -> None:
        self._progress, self._said = progress, set[object]()
        self._to_submit: list[Any] = []
        self._left: dict[str, int] = {}  # the groups that a job lacked when it was submitted
        self._answered = self._changed = time.monotonic()
        self._refusals = 0
        super().__init__(workflow, logger)
        self.run_uuid += _mark(results)

    def _say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            _say(line)

    def run_job(self, job: Any) -> None:
        self._left[job.jobid] = self._progress.groups_left(job.log)
        super().run_job(job)

    def report_job_error(self, job_info: Any, msg: str | None = None, **more: Any) -> None:
        is_full = not job_info.external_jobid and slurm.is_for_a_full_queue(msg or "")
        if is_full and self._refusals < MOST_REFUSALS:
            self._say_once("Slurm takes no more of your jobs for now. Waiting for room.")
            self._to_submit.append(job_info.job)
        else:
            super().report_job_error(job_info, msg=msg, **more)

    def _end(self, info: Any, queued: QueuedJob) -> None:
        job, log = info.job, info.aux["slurm_logfile"]
        if queued.state != "COMPLETED":
            ask_slurm("scancel", info.external_jobid)  # which may be held, or pending in vain
        if queued.state == "COMPLETED" or (
            not queued.name and all(map(os.path.exists, job.output))
        ):
            if not self.workflow.executor_settings.keep_successful_logs:
                log.unlink(missing_ok=True)
            self.report_job_success(info)
        elif queued.state in ("TIMEOUT", "PREEMPTED") and (
            self._progress.groups_left(job.log) < self._left[job.jobid]
        ):
            self._to_submit.append(job)  # it is getting on, so this is no retry
        else:
            self._progress.ended[info.external_jobid] = queued
            self.report_job_error(info, f"It ended as {queued.state}. ", aux_logs=[str(log)])

    def _submit_more(self, has_jobs: bool) -> None:
        while self._to_submit:
            self.run_job(job := self._to_submit.pop(0))
            if job in self._to_submit:  # it was refused again
                self._refusals = 0 if has_jobs else self._refusals + 1
                return

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        queue = slurm.queue() if active_jobs or self._to_submit else {}
        now, pending = time.monotonic(), defaultdict(list)
        unlisted = QueuedJob("FORGOTTEN")
        if queue is None:
            self._say_once("Slurm does not answer. Waiting for it.")
            unlisted = QueuedJob("SILENT" if now > self._answered + MOST_SILENT_S else "RUNNING")
        else:
            self._answered = now
        for info in active_jobs:
            queued = (queue or {}).get(number := info.external_jobid, unlisted)
            if not queued.goes_on:
                self._changed = now
                self._end(info, queued)
                continue
            is_news = queued.reason != "None" and (number, queued.reason) not in self._said
            if queued.state == "PENDING" and is_news:
                self._said.add((number, queued.reason))
                pending[queued.reason].append(number)
            yield info
        for reason, numbers in pending.items():
            _say(f"Pending: {_listed(numbers)} ({reason})")
        self._submit_more(any(job.goes_on for job in (queue or {}).values()))
        # So an end is noticed within 5% of the time that was waited for it.
        least_s = getattr(self.workflow.executor_settings, "init_seconds_before_status_checks", 5)
        self.next_seconds_between_status_checks = min(
            max(least_s, (now - self._changed) / 20), LONGEST_POLL_S
        )

    def cancel_jobs(self, _active_jobs: list[Any]) -> None:
        """By name, as some may be in the middle of a submission or a check."""
        self._to_submit, self._refusals = [], MOST_REFUSALS
        self._job_submission_executor.shutdown(cancel_futures=True)
        ask_slurm("scancel", f"--user={os.getuid()}", f"--name={self.run_uuid}")
