"""Measure one group, and store the attempt under the machine that it ran on."""

import os
import platform
import secrets
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from kernelsweep.analysis.stopping import needs_a_fresh_start
from kernelsweep.backends.probe import probe
from kernelsweep.backends.shell import forget_setups
from kernelsweep.files import digest
from kernelsweep.inputs.observing import Files
from kernelsweep.inputs.watching import starts
from kernelsweep.layout import OUTDATED
from kernelsweep.measure import process
from kernelsweep.measure.machine_code import with_machine_code
from kernelsweep.measure.observer import Observer
from kernelsweep.measure.preparer import Preparer, unprepared
from kernelsweep.measure.referee import Progress, StoringReferee
from kernelsweep.measure.rounds import measure_rounds
from kernelsweep.model.attempt import Header, StoredCell
from kernelsweep.model.machine import Machine
from kernelsweep.model.observed import Observed
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.readers.attempt import AttemptReader
from kernelsweep.store.attempts import (
    AttemptWriter,
    Damaged,
    attempts_in,
    folder_of,
    read_attempt,
    serial_of,
)
from kernelsweep.store.keys import machine_key

# A job that is stopped after measuring for this long stores its whole rounds, for the next to continue.
WORTH_KEEPING_S = 60


class _Earlier(NamedTuple):
    name: str
    header: Header
    reader: AttemptReader  # that has read its samples


def _to_continue(request: MeasureRequest, folder: Path, files: Files) -> _Earlier | None:
    """The latest attempt on this very hardware and these inputs, unless it has a fault or is to be replaced."""
    for name in reversed(attempts_in(folder)):
        if serial_of(name) < request.first_serial:
            break
        try:
            header, samples = read_attempt(folder / name)
        except Damaged:
            break
        # Even if its inputs are in doubt, a retry goes on where its job was stopped.
        if not any(files.change(one) or (one.doubt and header.goal) for one in header.observed):
            reader = AttemptReader(header, request.reading)
            for _, sample in samples:
                reader.add(sample)
            is_sound = not needs_a_fresh_start(reader.cells(), request.goal)
            return _Earlier(name, header, reader) if is_sound else None
    return None


def _header(request: MeasureRequest, machine: Machine, cells: list[StoredCell]) -> Header:
    return Header(
        benchmark=request.benchmark,
        suite=request.suite,
        key=request.key,
        timeout_s=request.timeout_s,
        exclusive=request.exclusive,
        project_commit=request.project_commit,
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        seed=secrets.randbits(32),
        host=os.environ.get("SLURMD_NODENAME") or platform.node(),
        kernel=platform.release(),
        slurm_job=os.environ.get("SLURM_JOB_ID"),
        python=sys.executable,
        machine=machine,
        cells=cells,
        variables=request.variables,
    )


class _Job:
    def __init__(self, request: MeasureRequest, results: Path, progress: Progress) -> None:
        self._request, self._results = request, results
        self._machine = replace(probe(), room=request.room)
        seen = machine_key(self._machine, request.uses_gpu, bool(request.variables))
        self._planned_for = request.machine_key if seen != request.machine_key else None
        self._folder = folder_of(results, request.benchmark, request.key, seen)
        self._progress, self.saw_a_kill = progress, False

    def _publish(self, writer: AttemptWriter, header: Header, own: Observed) -> Path:
        if self._request.variables:
            observed = {digest(one): one for one in (*header.observed, own)}
            header = replace(header, observed=list(observed.values()))
        if self._planned_for and self._request.probe:  # so that the next run probes again
            (self._results / self._request.probe).with_suffix(OUTDATED).touch()
        return writer.publish(header, self._folder, self._planned_for)

    def measure(self, observer: Observer, scratch: Path, is_last_start: bool) -> Path | None:
        """None if an input has changed meanwhile, which voids the samples."""
        request, hardware = self._request, self._machine.hardware
        earlier = _to_continue(request, self._folder, Files(self._results))
        # Earlier samples know their cells by position, and the baseline may have changed since.
        cells = earlier.header.cells if earlier else list(map(unprepared, request.cells))
        header = replace(
            _header(request, self._machine, cells),
            continues=earlier.name if earlier else None,
            observed=earlier.header.observed if earlier else [],
        )
        reader = earlier.reader if earlier else AttemptReader(header, request.reading)
        writer, preparer = (
            AttemptWriter(scratch),
            Preparer(request, self._results, hardware, scratch),
        )
        referee = StoringReferee(
            header, reader, request, writer, preparer, observer, self._progress
        )

        def so_far() -> Header:
            observed = preparer.observed + header.observed
            return replace(header, cells=referee.cells, observed=observed)

        bus_id = hardware.gpu.bus_id if hardware.gpu and request.uses_gpu else None
        try:
            measure_rounds(referee, header.seed, bus_id, reader.rounds)
        except SystemExit:
            if referee.whole_s >= WORTH_KEEPING_S and not observer.changed():
                self._publish(writer, so_far(), observer.observed())
            raise
        self.saw_a_kill = referee.saw_a_kill and not request.goal.find
        header = replace(so_far(), cells=with_machine_code(referee.cells, referee.judged_trees()))
        observed = observer.observed()  # before the last look, so that no edit slips in between
        if path := observer.changed():
            if not is_last_start:
                return None
            reason = f"{path} keeps changing while it is measured"
            header = replace(header, cells=[replace(cell, failure=reason) for cell in header.cells])
        return self._publish(writer, replace(header, goal=request.goal), observed)


def measure_group(
    request: MeasureRequest, results: Path, scratch: Path, progress: Progress = lambda *_: None
) -> tuple[Path, bool]:
    """Returns the attempt, and whether a sample was killed from outside."""
    job, attempt = _Job(request, results, progress), None
    for watch, is_last in starts():
        observer = Observer(request, results, watch)
        forget_setups()
        with process.leaving_no_daemon():
            if attempt := job.measure(observer, Path(tempfile.mkdtemp(dir=scratch)), is_last):
                break
    assert attempt
    return attempt, job.saw_a_kill
