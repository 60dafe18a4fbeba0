"""From an attempt's samples to the result of each cell."""

from dataclasses import replace

from kernelsweep.model.attempt import Header, Sample, StoredCell
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.metric import Reading
from kernelsweep.model.results import CellResult, Conditions
from kernelsweep.model.run import Run
from kernelsweep.readers.patterns import Printed
from kernelsweep.readers.places import doubt_of, misplaced
from kernelsweep.readers.reading import exit_failure, read_sample
from kernelsweep.readers.tally import Tally


def _conditions(samples: list[Sample]) -> Conditions:
    clocks = [sample.gpu_clock_mhz for sample in samples]
    return Conditions(
        [sample.load for sample in samples],
        [sample.elapsed_s for sample in samples],
        [sample.other_cpu_s for sample in samples],
        sum(sample.rival_cpu_s for sample in samples),
        clocks if any(clocks) else [],
        any(sample.gpu_throttled for sample in samples),
    )


def _before_any_sample(cell: StoredCell) -> CellResult:
    script = cell.options.get("script")
    return CellResult(
        cell.axes,
        Failure(Cause.NOT_STARTED, cell.failure) if cell.failure else None,
        cell.skipped,
        is_control=cell.control_of is not None,
        build=cell.build_facts.get("kernel"),
        counters=cell.counters,
        script=script if isinstance(script, str) else None,
    )


class _CellReader:
    """Keeps a tally for each benchmark that a cell prints."""

    def __init__(self, cell: StoredCell) -> None:
        self._known = _before_any_sample(cell)
        self.failure, self.skipped = self._known.failure, self._known.skipped
        self._tallies: dict[Printed, Tally] = {}
        self._samples: list[Sample] = []
        self._cell = cell

    def add(self, runs: list[Run], sample: Sample) -> None:
        by_axes = {tuple(run.axes.items()): run for run in runs}
        self.failure, self.skipped = self.failure or runs[0].failure, runs[0].skipped
        if self.failure or self.skipped:
            return
        self._tallies = self._tallies or {axes: Tally(CellResult(dict(axes))) for axes in by_axes}
        if len(self._tallies) == len(runs) == 1:  # one benchmark, whatever it calls itself
            by_axes = dict(zip(self._tallies, runs, strict=True))
        if odd := by_axes.keys() ^ self._tallies.keys():
            name = ", ".join(value for _, value in min(odd))
            self.failure = Failure(Cause.UNREADABLE, f"{name!r} is printed in some rounds only")
            return
        for axes, tally in self._tallies.items():
            tally.add(by_axes[axes])
            self.failure = self.failure or tally.failure
        self._samples.append(replace(sample, stdout="", stderr="", files={}))

    def result(self) -> CellResult:
        if self.failure or self.skipped:
            return replace(self._known, failure=self.failure, skipped=self.skipped)
        places = self._samples[-1].places if self._samples else []
        cell = replace(
            self._known,
            places=places,
            doubt=doubt_of(self._cell, places) if self._samples else None,
            conditions=_conditions(self._samples),
            round_numbers=[sample.round for sample in self._samples],
            confirming=[sample.round for sample in self._samples if sample.confirms],
        )
        parts = [tally.result() for tally in self._tallies.values()]
        if len(parts) == 1 and not parts[0].axes:
            return cell.with_values_of(parts[0])
        return replace(cell, parts=parts)


class AttemptReader:
    def __init__(self, header: Header, reading: Reading) -> None:
        self._stored, self._timeout_s, self._reading = list(header.cells), header.timeout_s, reading
        self._cells = list(map(_CellReader, header.cells))
        self.rounds, self.spent_s = 0, 0.0

    def prepared(self, index: int, cell: StoredCell) -> None:
        """For a cell that has no sample yet, or that cannot be started any more."""
        if cell.failure or cell.skipped or self._cells[index].result().is_waiting:
            self._stored[index], self._cells[index] = cell, _CellReader(cell)

    def add(self, sample: Sample) -> bool:
        """Returns whether the cell is worth another sample.

        It is if the user's pattern or check failed: once that is corrected, its rounds are all there.
        """
        reader, cell = self._cells[sample.cell], self._stored[sample.cell]
        self.rounds, self.spent_s = sample.round + 1, self.spent_s + sample.elapsed_s
        if failure := exit_failure(sample, self._timeout_s) or misplaced(cell, sample.places):
            reader.add([Run(failure=failure)], sample)
            return False
        if not reader.failure:
            reader.add(
                read_sample(self._reading, sample, cell.control_of or cell.axes, sample.files),
                sample,
            )
        return not (reader.skipped or (reader.failure and cell.sampler))

    def cells(self) -> list[CellResult]:
        return [reader.result() for reader in self._cells]
