"""Snakemake's `--logger kernelsweep`: a line per job, in place of Snakemake's own text.

That text still goes to .snakemake/log/. This package does not import kernelsweep as it loads, since
a checkout's Snakefile has yet to choose its own copy.
"""

import logging
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

STARTED_IN = Path.cwd()  # plugins load before --directory takes effect
_FOLLOW_A_FAILED_JOB = (None, "RuleException", "WorkflowError")


class JobEvent(NamedTuple):
    logs: list[str]  # the job's own, then the cluster's
    has_failed: bool = False  # or else it has started
    cluster_job: str | None = None
    message: str | None = None  # the executor's


# Set by the Snakefile:
watchers: list[Callable[[JobEvent], str | None]] = []  # each gives None for another's job
shows_progress: bool | None = None  # False under --dag, --lint and the like
is_interrupted = False  # by Ctrl-C, which explains every error after it
_handlers: list["LogHandler"] = []


def catch_up(logger: logging.Logger) -> None:
    """Wait for the thread that hands us the records."""
    if _handlers:
        logger.info("The jobs have ended.", extra={"reached": (reached := threading.Event())})
        reached.wait(60)


def _syntax_error() -> str | None:
    """Snakemake reads --configfile before the Snakefile, and does not say which line is wrong."""
    from kernelsweep.campaign.config import ConfigError, read_yaml
    from kernelsweep.dag.unpublished import Invocation

    try:
        for path in Invocation().config_files:
            read_yaml(path)
    except ConfigError as error:
        return f"Configuration error in {error}"
    return None


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        logging.raiseExceptions = False  # or a full disk gives a traceback for each logged line
        self._errors: list[logging.LogRecord] = []  # held back until it is clear what caused them
        self._a_job_failed = self._has_listed_jobs = False
        _handlers.append(self)

    def filter(self, record: logging.LogRecord) -> bool:
        """Before the filters that --quiet adds."""
        if reached := getattr(record, "reached", None):
            reached.set()
            return False
        return bool(super().filter(record))

    def _print(self, text: str | None) -> None:
        stream = sys.stdout if self.common_settings.stdout else sys.stderr
        try:
            if text:
                print(text, file=stream, flush=True)
        except BrokenPipeError:  # as after `| head`; Python would try again at its exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    def _watchers_line(self, record: Any) -> str | None:
        event = JobEvent(record.log)
        if record.event == LogEvent.JOB_ERROR:
            event = JobEvent(record.log, True, record.aux.get("external_jobid"), record.rule_msg)
        lines = (line_for(event) for line_for in watchers if event.logs)
        return next((line for line in lines if line is not None), None)

    def _in_a_dry_run(self, record: Any, event: LogEvent | None, line: str | None) -> str | None:
        """After the jobs, Snakemake only repeats itself."""
        if event == LogEvent.JOB_INFO:
            self._has_listed_jobs = True
            return self.format(record) if line is None and record.output else line
        is_left_out = self._has_listed_jobs or event == LogEvent.WORKFLOW_STARTED
        return None if is_left_out else self.format(record)

    def emit(self, record: logging.LogRecord) -> None:
        settings, event = self.common_settings, getattr(record, "event", None)
        is_about_a_job = event in (LogEvent.JOB_INFO, LogEvent.JOB_ERROR)
        line = self._watchers_line(record) if is_about_a_job else None
        wants_all = settings.verbose or settings.printshellcmds or settings.debug_dag
        if wants_all:
            self._print(self.format(record))
        elif settings.dryrun and record.levelno < logging.WARNING:
            self._print(self._in_a_dry_run(record, event, line))
        elif shows_progress is False:
            self._print(self.format(record))
        elif is_interrupted:
            pass
        elif event == LogEvent.JOB_ERROR:
            self._a_job_failed = True
            self._print(self.format(record) if line is None else line)
        elif event == LogEvent.JOB_INFO:
            self._print(line)
        elif record.levelno >= logging.ERROR:
            self._errors.append(record)

    def close(self) -> None:
        errors, self._errors = self._errors, []
        if self._has_listed_jobs:
            self._has_listed_jobs = False  # it is closed twice
            self._print("This was a dry run. --verbose adds Snakemake's own reasons.")
        if is_interrupted or isinstance(sys.exception(), SystemExit):  # which has given the reason
            return
        if errors and shows_progress is None and (message := _syntax_error()):
            return self._print(message)
        explained = _FOLLOW_A_FAILED_JOB if self._a_job_failed else ()
        for record in errors:
            if getattr(record, "exception", None) not in explained:
                self._print(self.format(record))
