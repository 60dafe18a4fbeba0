"""Read a log file: know its format by its content, then stream it through that reader."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from kernelsweep.logs.crashes import Crashes
from kernelsweep.logs.patterns import MetricRule, declared_value, matches_in
from kernelsweep.logs.readers import READERS
from kernelsweep.logs.run import INCOMPLETE, Lines, Run, Unreadable, Value
from kernelsweep.logs.text import CUT, plain

LONGEST_LINE = 2**20
_CHUNK = 2**22


@dataclass(frozen=True)
class ImportRules:
    reader: str | None = None
    metrics: list[MetricRule] = field(default_factory=list)
    axes: dict[str, str] = field(default_factory=dict)  # a pattern for the file's name, or its text
    check: str | None = None


@dataclass
class LogFile:
    path: str
    format: str = ""
    runs: list[Run] = field(default_factory=list)
    problem: str | None = None  # why it is not imported


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="ignore")


def lines_of(path: Path) -> Lines:
    """A last line with no line end gets CUT, so that a number cut short matches no pattern."""
    with _open(path) as file:
        number, continues = 0, False
        while line := file.readline(LONGEST_LINE):
            if not continues:
                number += 1
                text = plain(line) if "\x1b" in line else line
                yield number, text.replace("\0", "").rstrip() if line[-1] == "\n" else text + CUT
            continues = line[-1] != "\n"


def format_of(path: Path) -> str:
    found, tail = set(), ""
    with _open(path) as file:
        while chunk := file.read(_CHUNK):
            text = plain(tail + chunk)
            found |= {
                name for name, reader in READERS.items() if any(m in text for m in reader.MARKERS)
            }
            tail = chunk[-200:]
    return next((name for name in READERS if name in found), "csv")


class _UserPatterns:
    """Watches the lines for the user's own axes, metrics and check."""

    def __init__(self, rules: ImportRules, path: Path) -> None:
        self._rules = rules
        self.axes = {
            a: m[m.re.groups and 1]
            for a, p in rules.axes.items()
            if (m := re.search(p, path.name) or re.search(p, str(path)))
        }
        self.found: dict[str, list[Value]] = {rule.name: [] for rule in rules.metrics}
        self.checked = not rules.check

    def watch(self, lines: Lines) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            whole = line.rpartition(" ")[0] + " " if line.endswith(CUT) else line
            for axis, pattern in self._rules.axes.items():
                if axis not in self.axes and (match := re.search(pattern, whole)):
                    self.axes[axis] = match[match.re.groups and 1]
            for rule in self._rules.metrics:
                self.found[rule.name] += matches_in(rule, whole, number)
            self.checked = self.checked or bool(
                re.search(self._rules.check or "", line.removesuffix(CUT))
            )
            yield number, line

    def run(self) -> Run:
        if not any(self.found.values()):
            return Run(failure=INCOMPLETE)
        values = [
            declared_value(rule, self.found[rule.name])
            for rule in self._rules.metrics
            if self.found[rule.name]
        ]
        missing = [name for name, found in self.found.items() if not found]
        return Run(
            values, failure=f"nothing matches the pattern for {missing[0]}" if missing else None
        )


def _tidy(run: Run, crashes: Crashes) -> Run:
    if run.failure == INCOMPLETE:
        run.failure = crashes.take() or INCOMPLETE
    unusable = [value for value in run.values if not math.isfinite(value.number)]
    run.values = [value for value in run.values if math.isfinite(value.number)]
    if unusable:
        run.doubt = f"{unusable[0].metric.name} is not a number on line {unusable[0].line}"
    if not (run.values or run.failure or run.skipped or run.extras):
        run.failure = crashes.take() or run.doubt or "it has no value"
    return run


def _runs(path: Path, log: LogFile, rules: ImportRules) -> list[Run]:
    crashes, patterns = Crashes(), _UserPatterns(rules, path)
    lines = crashes.watch(lines_of(path))
    if rules.metrics or rules.axes or rules.check:
        lines = patterns.watch(lines)
    runs = [] if rules.metrics else [_tidy(run, crashes) for run in READERS[log.format].read(lines)]
    for _ in lines:
        pass
    if rules.metrics and (any(patterns.found.values()) or crashes.reason):
        runs = [_tidy(patterns.run(), crashes)]
    last_line = max((value.line for run in runs for value in run.values), default=0)
    died_later = crashes.by_scheduler or (crashes.reason and runs and crashes.line > last_line)
    if died_later and not (runs and runs[-1].failure):
        if rules.metrics:  # the file is one run
            runs[-1].failure = crashes.take()
        else:  # after its last whole run, or before any
            runs.append(Run(axes={"file": path.name}, failure=crashes.take()))
    for run in runs:
        run.axes |= patterns.axes
        for axis in rules.axes.keys() - patterns.axes.keys():
            run.failure = run.failure or f"nothing matches the pattern for the axis {axis}"
        if not patterns.checked:
            run.failure = run.failure or f"wrong answer: nothing matches the check '{rules.check}'"
    return runs


def read_log(path: Path, rules: ImportRules) -> LogFile:
    log = LogFile(str(path))
    try:
        log.format = "patterns" if rules.metrics else rules.reader or format_of(path)
        log.runs = _runs(path, log, rules)
    except OSError as error:
        log.problem = error.strerror
    except (Unreadable, csv.Error) as error:
        log.problem = str(error)
    except (LookupError, TypeError, ValueError, AttributeError) as error:  # JSON of another shape
        log.problem = (
            f"it is not laid out as {log.format} output is ({type(error).__name__}: {error})"
        )
    if not (log.runs or log.problem):
        unknown = log.format == "csv" and not rules.reader
        log.problem = (
            "no reader knows its format; give `metrics` patterns"
            if unknown
            else "no whole line matches its `metrics`"
            if rules.metrics
            else f"it holds no result that {log.format} can read"
        )
    return log
