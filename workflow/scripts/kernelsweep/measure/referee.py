"""Store each sample, and read it as the parse job will, to know when to stop."""

import signal
from collections.abc import Callable

from kernelsweep.analysis.stopping import Stopper
from kernelsweep.model.attempt import Header, Sample
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.results import CellResult
from kernelsweep.readers.attempt import AttemptReader
from kernelsweep.store.attempts import (
    AttemptWriter,
)


class StoringReferee:
    def __init__(
        self,
        header: Header,
        reader: AttemptReader,
        request: MeasureRequest,
        writer: AttemptWriter,
        after_first_round: Callable[[dict[int, float]], bool],
    ) -> None:
        """`after_first_round` gets the seconds of each cell that goes on, and says whether to stop."""
        self._writer, self._reader, self._stopper = writer, reader, Stopper(request.goal)
        stored_axes = [cell.axes for cell in header.cells]
        self._order = [stored_axes.index(cell.axes) for cell in request.cells]
        self._after_first_round, self._taken_s = after_first_round, dict[int, float]()
        self._first_round, self._earlier_s = reader.rounds, reader.spent_s
        self.saw_a_kill, self.whole_s = False, 0.0

    def accepts(self, sample: Sample) -> bool:
        self._writer.add(sample)
        self.saw_a_kill |= (
            sample.exit in (-signal.SIGKILL, 128 + signal.SIGKILL) and not sample.timed_out
        )
        if goes_on := self._reader.add(sample):
            self._taken_s[sample.cell] = sample.elapsed_s
        return goes_on

    def _cells(self) -> list[CellResult]:
        return list(map(self._reader.cells().__getitem__, self._order))

    def ends_after_round(self) -> bool:
        reader = self._reader
        self._writer.end_round()
        if reader.rounds == self._first_round + 1 and self._after_first_round(self._taken_s):
            return True
        self.whole_s = reader.spent_s - self._earlier_s
        return self._stopper.has_enough(self._cells, reader.rounds, reader.spent_s)
