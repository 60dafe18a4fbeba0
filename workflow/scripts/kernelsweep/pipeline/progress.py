"""A line per job in the terminal, in place of Snakemake's own text, which stays in its log file."""

import logging
import re
import sys
from collections.abc import Callable
from typing import Any

from snakemake.logging import logger

from kernelsweep.wording import format_duration, printable

_SUBMITTED = re.compile(r"Job (\d+) has been submitted with SLURM jobid (\d+)")
_OPENING = ("Assuming unrestricted", "host: ", "Building DAG", "SLURM run ID")
_WORTH_SHOWING = (
    "Creating conda environment",
    "Downloading and installing",
    "Terminating processes",
)
# Failed jobs are reported at the end, with their causes.
_ROUTINE = re.compile(
    "No SLURM account|No account was given|Unable to guess SLURM|Guessed SLURM|Both 'sacctmgr'"
    "|RuleException|Exiting because a job|At least one job did not"
    "|Shutting down|Removing output files|WorkflowError:\nAt least|Error in rule|Will exit after|Trying to restart"
)


class Progress(logging.Filter):
    def __init__(
        self,
        request_of: Callable[[str], dict[str, Any] | None],
        is_quiet: bool,
        on_failure: Callable[[str, str], None],
    ) -> None:
        """`request_of` and `on_failure` take a job's path; the latter also Snakemake's own words."""
        super().__init__()
        self._request_of, self._is_quiet, self._on_failure = request_of, is_quiet, on_failure
        self._paths: dict[int, str] = {}
        self._started: set[str] = set()
        self._left_s = 0.0
        self._total = 0
        self.slurm_jobs: dict[str, str] = {}
        self.is_wanted = True
        self.is_active = False  # until it is known that jobs will run, and not --lint or the like
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.filters.insert(0, self)

    def expect(self, requests: list[dict[str, Any]]) -> None:
        self._total += len(requests)
        self._left_s += sum(
            request.get("budget_s", 0) for request in requests if not request["slurm"]
        )

    def say(self, text: str) -> None:
        if not self._is_quiet:
            print(printable(text), file=sys.stderr, flush=True)

    def _start(self, record: Any) -> None:
        self._paths[record.jobid] = path = (
            str(record.log[0]).removesuffix(".log") if record.log else ""
        )
        if not (request := self._request_of(path)):
            return self.say(record.rule_msg) if record.rule_msg else None
        estimate = (
            f" (budgets left: {format_duration(self._left_s)})"
            if "budget_s" in request and self._left_s >= 1
            else ""
        )
        if path not in self._started and not request["slurm"]:
            self._left_s -= request.get("budget_s", 0)
        self._started.add(path)
        self.say(
            f"[{len(self._started)}/{max(self._total, len(self._started))}] {request['title']}{estimate}"
        )

    def filter(self, record: Any) -> bool:
        event, text = getattr(record, "event", None), str(record.msg)
        if event == "job_info" and self.is_active:
            self._start(record)
        elif event == "job_error" and (path := self._paths.get(record.jobid)) is not None:
            self._on_failure(path, str(getattr(record, "rule_msg", None) or text))
        elif submitted := _SUBMITTED.match(text):
            self.slurm_jobs[self._paths.get(int(submitted[1]), "")] = submitted[2]
        if not self.is_active:
            return not (
                self.is_wanted and (event == "workflow_started" or text.startswith(_OPENING))
            )
        if record.levelno < logging.WARNING:
            return text.startswith(_WORTH_SHOWING)
        return event != "job_error" and not _ROUTINE.match(text)
