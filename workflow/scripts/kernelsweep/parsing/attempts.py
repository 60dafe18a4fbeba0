"""The attempts in the store, each parsed only when it or its reading has changed."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from kernelsweep.analysis.machines import describe
from kernelsweep.analysis.search import next_round
from kernelsweep.analysis.stopping import covers, needs_a_fresh_start
from kernelsweep.files import digest
from kernelsweep.layout import CACHE
from kernelsweep.model.attempt import StoredCell
from kernelsweep.model.metric import Reading
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.results import AttemptSummary, CellResult, GroupResult
from kernelsweep.readers.attempt import AttemptReader
from kernelsweep.records import load_if_whole, save_record
from kernelsweep.store.attempts import Damaged, attempts_of, read_attempt

_HasAxes = TypeVar("_HasAxes", CellResult, StoredCell)


@dataclass(frozen=True)
class _Cached:
    stamp: str
    group: GroupResult
    enough_for: str = ""  # a digest of the last goal that its rounds were found to meet


def by_axes(cells: Sequence[_HasAxes]) -> Callable[[Cell], _HasAxes | None]:
    """Finds a cell among an attempt's. Axes that came after the attempt was stored are ignored."""
    names = list(cells[0].axes)
    found = {tuple(map(cell.axes.get, names)): cell for cell in cells}
    return lambda wanted: found.get(tuple(map(wanted.get, names)))


class Attempts:
    """Attempts are named by their paths within the results folder."""

    def __init__(self, results: Path, parser_key: str, may_write: bool = True) -> None:
        self._results, self._parser_key, self._may_write = results, parser_key, may_write
        self.stored = functools.cache(self._stored)
        self._last: tuple[str, Reading, _Cached] | None = None  # the planner asks twice in a row

    def _stored(self, benchmark: str) -> list[str]:
        return attempts_of(self._results, benchmark)

    def _stamp(self, reading: Reading, files: Iterable[str]) -> str:
        try:
            states = [(file, (s := os.stat(file)).st_size, s.st_mtime_ns) for file in files]
        except FileNotFoundError:
            return ""
        return digest(self._parser_key, reading, states)

    def _keep(self, attempt: str, cached: _Cached) -> _Cached:
        if self._may_write:
            save_record(self._results / CACHE / f"{attempt}.json", cached)
        return cached

    def _parsed(self, attempt: str, reading: Reading) -> _Cached:
        if not (self._last and self._last[:2] == (attempt, reading)):
            self._last = attempt, reading, self._load(attempt, reading)
        return self._last[2]

    def _load(self, attempt: str, reading: Reading) -> _Cached:
        path = f"{self._results}/{attempt}"
        cached = load_if_whole(_Cached, f"{self._results}/{CACHE}/{attempt}.json")
        known = cached.group.attempt if cached else None
        files = known.rounds_in if known and known.source == path else {}
        if cached and cached.stamp == self._stamp(reading, files):
            return cached
        header, samples = read_attempt(Path(path))
        reader, rounds_in = AttemptReader(header, reading), Counter[str]()
        last_time = None
        for file, sample in samples:
            last_time = sample.time
            rounds_in[str(file)] += sample.round == reader.rounds
            reader.add(sample)
        rounds_in[path] += 0  # it has no samples if no cell could start
        measured = header.started
        if last_time is not None:
            measured = datetime.fromtimestamp(last_time, UTC).isoformat(timespec="milliseconds")
        where = (header.host, header.slurm_job, header.exclusive, header.project_commit)
        summary = AttemptSummary(
            dict(rounds_in),
            reader.spent_s,
            header.goal,
            header.started,
            *where,
            measured,
            observed=list(map(digest, header.observed)),
            unobserved=next((one.doubt for one in header.observed if one.doubt), None),
        )
        group = GroupResult(reader.cells(), describe(header.machine), summary)
        return self._keep(attempt, _Cached(self._stamp(reading, rounds_in), group))

    def parse(self, attempt: str, reading: Reading) -> GroupResult:
        return self._parsed(attempt, reading).group

    def shortfall(self, attempt: str, request: MeasureRequest) -> str | None:
        """None if it is whole, no cell has failed, and it has the rounds that the request asks for."""
        try:
            cached = self._parsed(attempt, request.reading)
        except Damaged:  # the parse job names it
            return "its raw file is damaged"
        cells, stored, goal = cached.group.cells, cached.group.attempt, request.goal
        assert stored
        if needs_a_fresh_start(cells, goal):
            return "a cell has failed"
        if (stored.goal and covers(stored.goal, goal)) or all(cell.skipped for cell in cells):
            return None
        if cached.enough_for != (asked := digest(goal, [cell.axes for cell in request.cells])):
            ordered = list(filter(None, map(by_axes(cells), (c.axes for c in request.cells))))
            if next_round(ordered, sum(stored.rounds_in.values()), stored.spent_s, goal).cells:
                return "it needs more rounds"
            self._keep(attempt, replace(cached, enough_for=asked))
        return None
