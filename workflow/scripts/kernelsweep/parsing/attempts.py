"""The attempts in the store, each parsed only when it or its reading has changed."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kernelsweep.analysis.machines import describe
from kernelsweep.analysis.verdicts import LOOKS, is_finished
from kernelsweep.files import digest
from kernelsweep.layout import CACHE
from kernelsweep.model.attempt import StoredCell
from kernelsweep.model.metric import Reading
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.results import AttemptSummary, CellResult, GroupResult
from kernelsweep.readers.attempt import AttemptReader
from kernelsweep.records import load_if_whole, save_record
from kernelsweep.store.attempts import Damaged, attempts_of, keys_of, read_attempt

_HasAxes = TypeVar("_HasAxes", CellResult, StoredCell)


@dataclass(frozen=True)
class _Cached:
    stamp: str
    group: GroupResult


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
        self._latest = functools.cache(self._latest_by_keys)

    def _stored(self, benchmark: str) -> list[str]:
        return attempts_of(self._results, benchmark)

    def _latest_by_keys(self, benchmark: str) -> dict[tuple[str, str], str]:
        oldest_first = sorted(self.stored(benchmark), key=os.path.basename)
        return {keys: attempt for attempt in oldest_first for keys in keys_of(attempt)}

    def latest(self, request: MeasureRequest) -> str | None:
        """Only this one counts, whole or damaged. Attempts are never pooled."""
        return self._latest(request.benchmark).get((request.key, request.machine_key))

    def parse(self, attempt: str, reading: Reading) -> GroupResult:
        path, cache = f"{self._results}/{attempt}", f"{self._results}/{CACHE}/{attempt}.json"
        status = os.stat(path)
        stamp = digest(self._parser_key, reading, path, status.st_size, status.st_mtime_ns)
        if (cached := load_if_whole(_Cached, cache)) and cached.stamp == stamp:
            return cached.group
        header, samples = read_attempt(Path(path))
        reader = AttemptReader(header, reading)
        for sample in samples:
            reader.add(sample)
        summary = AttemptSummary(
            path,
            header.started,
            header.budget_s,
            header.host,
            header.slurm_job,
            header.exclusive,
            header.project_commit,
        )
        group = GroupResult(reader.cells(), describe(header.machine), summary)
        if self._may_write:
            save_record(Path(cache), _Cached(stamp, group))
        return group

    def is_good(self, attempt: str, request: MeasureRequest) -> bool:
        """Whether it is whole, no cell has failed, and a larger budget would add nothing."""
        try:
            group = self.parse(attempt, request.reading)
        except Damaged:  # the parse job names it
            return False
        assert group.attempt
        if any(cell.failure for cell in group.cells):
            return False
        if request.budget_s <= group.attempt.budget_s or all(cell.skipped for cell in group.cells):
            return True
        find = by_axes(group.cells)
        cells = [found for cell in request.cells if (found := find(cell.axes))]
        rounds = max(cell.rounds for cell in cells)
        last_look = max((look for look in LOOKS if look <= rounds), default=0)
        return is_finished(cells, last_look, request.margin)
