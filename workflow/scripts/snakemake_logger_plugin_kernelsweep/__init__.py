"""Snakemake's `--logger kernelsweep`: a line per job, in place of Snakemake's own text.

That text still goes to .snakemake/log/. This package does not import kernelsweep as it loads, since
a checkout's Snakefile has yet to choose its own copy.
"""

import logging
import sys
import threading
from pathlib import Path
from typing import Any, Protocol

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

STARTED_IN = Path.cwd()  # plugins load before --directory takes effect
_FOLLOW_A_FAILED_JOB = (None, "RuleException", "WorkflowError")


class Watcher(Protocol):
    """Each method returns the line to print, or None if the job is not one of its own."""

    def started(self, log: str) -> str | None: ...

    def failed(self, logs: list[str], cluster_job: str | None, message: str) -> str | None: ...


# Set by the Snakefile:
watchers: list[Watcher] = []
shows_progress: bool | None = None  # False under --dag, --lint and the like
_handlers: list["LogHandler"] = []


def catch_up(logger: logging.Logger) -> None:
    """Wait for the thread that hands us the records."""
    if _handlers:
        logger.info("The jobs have ended.", extra={"reached": (reached := threading.Event())})
        reached.wait(60)


def _syntax_error() -> str | None:
    """Snakemake reads --configfile before the Snakefile, and does not say which line is wrong."""
    from kernelsweep.campaign.config import ConfigError, read_yaml
    from kernelsweep.dag.unpublished import read_invocation

    try:
        for path in read_invocation().config_files:
            read_yaml(path)
    except ConfigError as error:
        return f"Configuration error in {error}"
    return None


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        logging.raiseExceptions = (
            False  # or a full disk brings a traceback for each line of the log
        )
        self._errors: list[logging.LogRecord] = []  # held back until it is clear what caused them
        self._a_job_failed = False
        _handlers.append(self)

    def filter(self, record: logging.LogRecord) -> bool:
        """Before the filters that --quiet adds."""
        if reached := getattr(record, "reached", None):
            reached.set()
            return False
        return bool(super().filter(record))

    def _print(self, text: str | None) -> None:
        if text:
            print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr, flush=True)

    def _watchers_line(self, record: Any) -> str | None:
        if not record.log:
            return None
        if record.event == LogEvent.JOB_INFO:
            lines = (watcher.started(record.log[0]) for watcher in watchers)
        else:
            details = (record.log, record.aux.get("external_jobid"), record.rule_msg or "")
            lines = (watcher.failed(*details) for watcher in watchers)
        return next((line for line in lines if line is not None), None)

    def emit(self, record: logging.LogRecord) -> None:
        settings, event = self.common_settings, getattr(record, "event", None)
        line = (
            self._watchers_line(record)
            if event in (LogEvent.JOB_INFO, LogEvent.JOB_ERROR)
            else None
        )
        wants_all = settings.verbose or settings.printshellcmds or settings.debug_dag
        if wants_all or shows_progress is False:
            self._print(self.format(record))
        elif event == LogEvent.JOB_ERROR:
            self._a_job_failed = True
            self._print(self.format(record) if line is None else line)
        elif event == LogEvent.JOB_INFO:
            self._print(line)
        elif record.levelno >= logging.ERROR:
            self._errors.append(record)

    def close(self) -> None:
        errors, self._errors = self._errors, []
        if isinstance(sys.exception(), SystemExit):  # the Snakefile has given the reason
            return
        if errors and shows_progress is None and (message := _syntax_error()):
            return self._print(message)
        for record in errors:
            if not (
                self._a_job_failed and getattr(record, "exception", None) in _FOLLOW_A_FAILED_JOB
            ):
                self._print(self.format(record))
