"""From an attempt's samples to the result of each cell."""

from dataclasses import replace

from kernelsweep.model.attempt import Header, Sample, StoredCell
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.metric import Reading
from kernelsweep.model.results import CellResult, Conditions
from kernelsweep.model.run import Run
from kernelsweep.readers.reading import exit_failure, read_sample
from kernelsweep.readers.tally import Tally


def _conditions(samples: list[Sample]) -> Conditions:
    clocks = [sample.gpu_clock_mhz for sample in samples]
    return Conditions(
        [sample.load for sample in samples],
        [sample.elapsed_s for sample in samples],
        [sample.other_cpu_s for sample in samples],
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
        script=script if isinstance(script, str) else None,
    )


class AttemptReader:
    def __init__(self, header: Header, reading: Reading) -> None:
        self._header, self._reading = header, reading
        self._tallies = [Tally(_before_any_sample(cell)) for cell in header.cells]
        self._samples: list[list[Sample]] = [[] for _ in header.cells]
        self.rounds = 0

    def add(self, sample: Sample) -> bool:
        """Returns whether the cell is worth another sample.

        It is if the user's pattern or check failed: once that is corrected, its rounds are all there.
        """
        tally, cell = self._tallies[sample.cell], self._header.cells[sample.cell]
        self.rounds = sample.round + 1
        if failure := exit_failure(sample, self._header.timeout_s):
            tally.add(Run(failure=failure))
            return False
        if not tally.failure:
            tally.add(read_sample(self._reading, sample, cell.control_of or cell.axes))
            self._samples[sample.cell].append(replace(sample, stdout="", stderr=""))
        return not (tally.skipped or (tally.failure and cell.sampler))

    def cells(self) -> list[CellResult]:
        return [
            tally.result(conditions=_conditions([] if tally.failure or tally.skipped else samples))
            for tally, samples in zip(self._tallies, self._samples, strict=True)
        ]
