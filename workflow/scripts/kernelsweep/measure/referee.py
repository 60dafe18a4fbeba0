"""Store each sample, and read it as the parse job will, to know what to measure next."""

import signal
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.analysis.search import Rounds
from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.measure.counters import has_counters
from kernelsweep.measure.observer import ALWAYS_SPARE_S, Observer
from kernelsweep.measure.preparer import Preparer
from kernelsweep.measure.runner import Runner
from kernelsweep.model.attempt import Header, Sample
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.results import CellResult
from kernelsweep.readers.attempt import AttemptReader
from kernelsweep.store.attempts import AttemptWriter

Progress = Callable[[int, float], object]  # is told the rounds and the seconds so far


class StoringReferee:
    """A cell is made ready for its first round, and traced after it. Cells are numbered as in the header."""

    def __init__(
        self,
        header: Header,
        reader: AttemptReader,
        request: MeasureRequest,
        writer: AttemptWriter,
        preparer: Preparer,
        observer: Observer,
        progress: Progress,
    ) -> None:
        self._writer, self._reader, self._rounds = writer, reader, Rounds(request.goal)
        self._preparer, self._observer, self._header = preparer, observer, header
        self.cells, self.counts_preparation = list(header.cells), bool(request.goal.find)
        numbers = {repr(cell.axes): index for index, cell in enumerate(header.cells)}
        self._planned = {numbers[repr(cell.axes)]: cell for cell in request.cells}
        self._order, self._every_cpu = list(self._planned), cpus_by_preference()
        self._runners, self._new, self._taken_s = (
            dict[int, Runner](),
            list[int](),
            dict[int, float](),
        )
        self._ended = {index for index, cell in enumerate(reader.cells()) if cell.skipped}
        self._samples, self._earlier_s, self._unpaid_s = 0, reader.spent_s, 0.0
        self._progress, self._is_kept = progress, request.is_kept
        self._is_a_race = request.goal.find == "best"
        self.saw_a_kill, self.whole_s = False, 0.0

    def add(self, sample: Sample) -> None:
        self._writer.add(sample)
        self._samples, self._unpaid_s = self._samples + 1, 0
        self.saw_a_kill |= (
            sample.exit in (-signal.SIGKILL, 128 + signal.SIGKILL) and not sample.timed_out
        )
        if self._reader.add(sample):
            self._taken_s[sample.cell] = (
                sample.wall_s if self.counts_preparation else sample.elapsed_s
            )
        else:
            self._ended.add(sample.cell)
            self._rounds.check_again()

    def _results(self) -> list[CellResult]:
        return list(map(self._reader.cells().__getitem__, self._order))

    def judged_trees(self) -> dict[int, Path]:
        """The user's builds behind the cells that get verdicts."""
        results = self._reader.cells()
        return {
            index: runner.program.origin
            for index, runner in self._runners.items()
            if runner.program.origin and "kernel" in self.cells[index].build_facts
            if results[index].confirming or not self.counts_preparation
        }

    def _prepare(self, cells: list[int]) -> None:
        start, prepared = (
            time.monotonic(),
            self._preparer.prepared({i: self._planned[i] for i in cells}),
        )
        for index, (stored, program) in prepared.items():
            self.cells[index] = stored
            self._reader.prepared(index, stored)
            if program:
                self._runners[index] = Runner(program, self._every_cpu, self._header.timeout_s)
                self._new.append(index)
            else:
                self._ended.add(index)
        self._unpaid_s += time.monotonic() - start  # the next sample's `elapsed_s` will hold it

    def _an_input_has_changed(self) -> bool:
        new, self._new = {index: self._runners[index] for index in self._new}, []
        taken_s = {i: self._taken_s[i] for i in new if i not in self._ended}
        searched = {i: self.cells[i].axes for i in new if self._is_a_race}
        self._observer.trace(new, taken_s, self._header.seed, searched)
        for index in taken_s if len(self.cells) > 1 and has_counters() else ():
            if new[index].program.origin and taken_s[index] <= ALWAYS_SPARE_S:  # it has a build
                counters = new[index].count(self._header.seed)
                self.cells[index] = replace(self.cells[index], counters=counters)
        return bool(self._observer.changed())

    def next_round(self) -> tuple[Mapping[int, Runner], bool]:
        reader = self._reader
        self._writer.end_round()
        self.whole_s = reader.spent_s - self._earlier_s
        self._progress(reader.rounds, reader.spent_s)
        if self._new and self._is_kept and self._an_input_has_changed():
            return {}, False
        while True:
            spent_s = reader.spent_s + self._unpaid_s
            wanted = self._rounds.next(self._results, reader.rounds, self._samples, spent_s)
            cells = [i for i in map(self._order.__getitem__, wanted.cells) if i not in self._ended]
            if unprepared := [index for index in cells if index not in self._runners]:
                self._prepare(unprepared)
                self._rounds.check_again()
            runners = {index: self._runners[index] for index in cells if index not in self._ended}
            if runners or not (cells and self.counts_preparation):
                return runners, wanted.confirms
