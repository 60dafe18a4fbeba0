"""Read a log file: know its format by its content, then stream it through that reader."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.metric import ImportRules
from kernelsweep.model.run import Lines, Log, Run, Value
from kernelsweep.readers.crashes import Crashes
from kernelsweep.readers.draft import INCOMPLETE
from kernelsweep.readers.patterns import declared_value, matches_in
from kernelsweep.readers.registry import installed_readers, reader_named
from kernelsweep.readers.text import CUT, plain

LONGEST_LINE = 2**20
_CHUNK = 2**22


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
    readers = {name: reader_named(name) for name in installed_readers()}
    found, tail = set(), ""
    with _open(path) as file:
        while chunk := file.read(_CHUNK):
            text = plain(tail + chunk)
            found |= {name for name, r in readers.items() if any(m in text for m in r.markers)}
            tail = chunk[-200:]
    return max(sorted(found), key=lambda name: readers[name].priority, default="csv")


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
                self.found[rule.name] += (value for _, value in matches_in(rule, whole, number))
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
        return Run(values, failure=_unmatched(missing[0]) if missing else None)

    def applied(self, run: Run) -> Run:
        """The run with the user's axes, and failed if one of them or the check is missing."""
        failure = run.failure
        for axis in self._rules.axes.keys() - self.axes.keys():
            failure = failure or _unmatched(f"the axis {axis}")
        if not (self.checked or failure):
            failure = Failure.wrong_answer(f"nothing matches the check '{self._rules.check}'")
        return replace(run, axes=run.axes | self.axes, failure=failure)


def _unmatched(what: str) -> Failure:
    return Failure(Cause.UNREADABLE, f"nothing matches the pattern for {what}")


def _tidy(run: Run, crashes: Crashes) -> Run:
    """Drop values that are not numbers, and put a missing result down to a crash if there was one."""
    failure, doubt = run.failure, run.doubt
    if failure and failure.cause is Cause.INCOMPLETE:
        failure = crashes.take() or failure
    values = [value for value in run.values if math.isfinite(value.number)]
    if unusable := next((v for v in run.values if not math.isfinite(v.number)), None):
        doubt = f"{unusable.metric.name} is not a number on line {unusable.line}"
    if not (values or failure or run.skipped or run.extras):
        failure = crashes.take() or Failure(Cause.UNREADABLE, doubt or "it has no value")
    return replace(run, values=values, failure=failure, doubt=doubt)


def _runs(path: Path, kind: str, rules: ImportRules) -> list[Run]:
    crashes, patterns = Crashes(), _UserPatterns(rules, path)
    lines = crashes.watch(lines_of(path))
    if rules.metrics or rules.axes or rules.check:
        lines = patterns.watch(lines)
    runs = [] if rules.metrics else [_tidy(run, crashes) for run in reader_named(kind).read(lines)]
    for _ in lines:
        pass
    if rules.metrics and (any(patterns.found.values()) or crashes.reason):
        runs = [_tidy(patterns.run(), crashes)]
    last_line = max((value.line for run in runs for value in run.values), default=0)
    died_later = crashes.by_scheduler or (crashes.reason and runs and crashes.line > last_line)
    if died_later and not (runs and runs[-1].failure):
        if rules.metrics:  # the file is one run
            runs[-1] = replace(runs[-1], failure=crashes.take())
        else:  # after its last whole run, or before any
            runs.append(Run(axes={"file": path.name}, failure=crashes.take()))
    return list(map(patterns.applied, runs))


def read_log(path: Path, rules: ImportRules) -> Log:
    kind, problem = "", None
    try:
        kind = "patterns" if rules.metrics else rules.reader or format_of(path)
        if runs := _runs(path, kind, rules):
            return Log(str(path), kind, runs)
    except OSError as error:
        problem = error.strerror
    except (Unreadable, csv.Error) as error:
        problem = str(error)
    except (LookupError, TypeError, ValueError, AttributeError) as error:  # JSON of another shape
        problem = f"it is not laid out as {kind} output is ({type(error).__name__}: {error})"
    if rules.metrics:
        problem = problem or "no whole line matches its `metrics`"
    elif kind == "csv" and not rules.reader:
        problem = problem or "no reader knows its format; give `metrics` patterns"
    return Log(str(path), kind, problem=problem or f"it holds no result that {kind} can read")
