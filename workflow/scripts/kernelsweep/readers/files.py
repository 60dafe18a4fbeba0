"""Read a log file: by the user's own rules, or with the reader that its content calls for."""

import csv
import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.metric import ImportRules
from kernelsweep.model.run import Log, Run
from kernelsweep.readers.crashes import Crash, Weight, crashes_in, gravest
from kernelsweep.readers.declared import by_benchmark, by_rule
from kernelsweep.readers.formats import table
from kernelsweep.readers.numbers import in_one_locale
from kernelsweep.readers.patterns import MAY_BE_CUT, find, unmatched
from kernelsweep.readers.registry import installed_readers, reader_named
from kernelsweep.readers.searching import first_match
from kernelsweep.readers.sections import Sections
from kernelsweep.readers.text import Text, words_in

_TABLE = "csv"
_DOCUMENTS = (".md", ".rst", ".json", ".yaml")
_OF_ANOTHER_SHAPE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)


@functools.cache
def _by_marker() -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in installed_readers():
        for marker in reader_named(name).markers:
            names[marker].append(name)
    return names


def formats_of(text: Text) -> list[str]:
    """Those whose markers it holds, the likeliest first."""
    found = set[str]()
    for chunk in text.chunks():
        if chunk.startswith('{"format": ') and '"benchmark": ' in chunk[:200]:
            raise Unreadable("it is a raw result of ours, which `kernelsweep report` opens")
        found.update(
            name for marker in words_in(chunk, _by_marker()) for name in _by_marker()[marker]
        )
    return sorted(found, key=lambda name: (-reader_named(name).priority, name))


def _lines(run: Run) -> list[int]:
    return [value.line for value in (*run.values, *run.extras) if value.line]


def _with_numbers_only(run: Run) -> Run:
    """A run whose headline is no number has failed."""
    values = [value for value in run.values if math.isfinite(value.number)]
    if unusable := next((v for v in run.values if not math.isfinite(v.number)), None):
        doubt = f"{unusable.metric.name} is not a number on line {unusable.line}"
        run = replace(run, values=values * (unusable is not run.values[0]), doubt=doubt)
    if not (run.values or run.failure or run.skipped or (run.extras and not unusable)):
        return replace(run, failure=Failure(Cause.UNREADABLE, run.doubt or "it has no value"))
    return run


def _with_crashes(runs: list[Run], crashes: list[Crash], name: str) -> Iterator[Run]:
    """A crash explains the unfinished run at its place. Else it is that of a run which printed nothing."""
    pending, waiting = crashes[::-1], list[Run]()
    for run in [*runs, None]:
        if run and (run.failure or not _lines(run)):
            waiting.append(run)
            continue
        between, start = list[Crash](), min(_lines(run)) if run else math.inf
        while pending and pending[-1].line < start:
            between.append(pending.pop())
        crash, is_explained = gravest(between), any(one.failure for one in waiting)
        for one in waiting:
            is_open = one.failure and one.failure.cause in (Cause.INCOMPLETE, Cause.UNREADABLE)
            yield replace(one, failure=crash.failure) if crash and is_open else one
        is_after_all = not run and (runs or (crash and crash.weight is Weight.SCHEDULER))
        if crash and not is_explained and (is_after_all or (run and crash.weight)):
            yield Run(axes={"file": name}, failure=crash.failure)
        yield from [run] if run else []
        waiting = []


class _File:
    def __init__(self, path: Path, rules: ImportRules) -> None:
        self._path, self._rules, self._text = path, rules, Text(path)
        self.kind, self.notes = "", list[str]()

    @functools.cached_property
    def _sections(self) -> Sections:
        return Sections(self._rules.axes, self._path, self._text)

    def _declared(self, crashes: list[Crash]) -> list[Run]:
        """The file is one run of a program, so a crash fails all of it."""
        rules = self._rules.metrics
        found = {rule.name: find(rule, self._text, self.notes) for rule in rules}
        lines = [one.value.line for own in found.values() for one in own]
        last = max(lines, default=math.inf)
        if crash := gravest([c for c in crashes if c.weight or c.line > last]):
            is_a_run = lines or crash.weight is Weight.SCHEDULER or not self._sections.missing
            return [Run(failure=crash.failure)] if is_a_run else []
        if missing := [rule for rule in rules if not found[rule.name]]:
            return [Run(failure=Failure(Cause.UNREADABLE, unmatched(missing[0])))] if lines else []
        # A metric that is printed once, beside others that are not, belongs to the whole file.
        repeated = {name: own for name, own in found.items() if len(own) > 1} or found
        self._sections.require_values([o.value.line for own in repeated.values() for o in own])
        for name, own in repeated.items():
            found[name] = [
                one._replace(axes=(*self._sections.at(one.value.line).items(), *one.axes))
                for one in own
            ]
        benchmarks = by_benchmark(by_rule(rules, found)).items()
        return [_with_numbers_only(Run(values, dict(axes))) for axes, values in benchmarks]

    def _read_as(self, kind: str) -> list[Run]:
        reader = table.reader(self._rules.columns) if kind == _TABLE else reader_named(kind)
        try:
            return in_one_locale(lambda: list(reader.read(self._text.lines())), self._rules.decimal)
        except csv.Error as error:
            raise Unreadable(str(error)) from None
        except _OF_ANOTHER_SHAPE as error:
            raise Unreadable(
                f"it is not laid out as {kind} output is ({type(error).__name__}: {error})"
            ) from None

    def _note_other_formats(self, kinds: list[str], runs: list[Run]) -> None:
        taken = {line for run in runs for line in _lines(run)}
        for kind in kinds:
            try:
                others = [run for run in self._read_as(kind) if run.values]
            except Unreadable:
                continue
            if left := [run for run in others if taken.isdisjoint(_lines(run))]:
                taken.update(line for run in left for line in _lines(run))
                self.notes.append(f"output of {kind} is left out; `metrics: {kind}` reads it")

    def _note_open_end(self, runs: list[Run]) -> None:
        number, line = self._text.open_end
        if line[-1:].isdigit() and not any(number in _lines(run) for run in runs):
            self.notes.append(MAY_BE_CUT.format(number))

    def _by_a_reader(self, crashes: list[Crash]) -> list[Run]:
        forced = self._rules.reader or (self._rules.columns and _TABLE)
        kinds = [forced] if forced else formats_of(self._text)
        is_sure = forced or any(getattr(reader_named(k), "has_sure_markers", True) for k in kinds)
        every: list[Run] = []
        for index, self.kind in enumerate(kinds if is_sure else [*kinds, _TABLE]):
            every = self._read_as(self.kind)
            if not all(run.is_only_a_note for run in every):
                self._note_open_end(every)
                self._note_other_formats(kinds[index + 1 :], every)
                break
        self.notes += [run.note for run in every if run.note]
        runs = [_with_numbers_only(run) for run in every if not run.is_only_a_note]
        starts = [min(_lines(run), default=0) for run in runs]
        self._sections.require_values([line for line in starts if line])
        runs = [
            replace(run, axes=run.axes | self._sections.at(line)) if line else run
            for run, line in zip(runs, starts, strict=True)
        ]
        is_a_document = self._path.suffix.lower() in _DOCUMENTS and not forced
        if (
            is_a_document
            and kinds
            and getattr(reader_named(self.kind), "is_a_log", True)
            and not any(starts)
        ):
            raise Unreadable("it is no log, and only quotes one")
        is_data = runs and not getattr(reader_named(self.kind), "is_a_log", True)
        return runs if is_data else list(_with_crashes(runs, crashes, self._path.name))

    def _unmet(self) -> Failure | None:
        if self._sections.missing:
            reason = f"nothing matches the pattern for the axis {self._sections.missing[0]}"
            return Failure(Cause.UNREADABLE, reason)
        if self._rules.check and not first_match(self._rules.check, self._text):
            return Failure.wrong_answer(f"nothing matches the check '{self._rules.check}'")
        return None

    def runs(self) -> list[Run]:
        crashes = crashes_in(self._text)
        if self._rules.metrics:
            self.kind = "patterns"
            runs = in_one_locale(lambda: self._declared(crashes), self._rules.decimal, False)
        else:
            runs = self._by_a_reader(crashes)
        if not (self._rules.axes or self._rules.check):
            return runs
        unmet, own = self._unmet(), self._sections.fixed
        return [replace(r, axes=r.axes | own, failure=r.failure or unmet) for r in runs]


def read_log(path: Path, rules: ImportRules) -> Log:
    file = _File(path, rules)
    try:
        if runs := file.runs():
            return Log(str(path), file.kind, runs, notes=list(dict.fromkeys(file.notes)))
    except OSError as error:
        return Log(str(path), file.kind, problem=error.strerror)
    except Unreadable as error:
        return Log(str(path), file.kind, problem=str(error))
    if file.notes:
        problem = file.notes[0]
    elif not path.stat().st_size:
        problem = "it is empty"
    elif rules.metrics:
        problem = "no whole line matches its `metrics`"
    elif file.kind == _TABLE and not (rules.reader or rules.columns):
        problem = "no reader knows its format; give `metrics` patterns, or for a table `columns`"
    else:
        problem = f"it holds no result that {file.kind} can read"
    return Log(str(path), file.kind, problem=problem)
