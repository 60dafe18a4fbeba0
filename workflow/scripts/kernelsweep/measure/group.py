"""Measure one group, and store the attempt under the machine that it ran on."""

import contextlib
import functools
import importlib
import os
import platform
import secrets
import signal
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from kernelsweep.analysis.stopping import Stopper
from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.probe import probe
from kernelsweep.backends.targets import target_for
from kernelsweep.layout import OUTDATED
from kernelsweep.measure import building
from kernelsweep.measure.rounds import measure_rounds
from kernelsweep.model.attempt import Header, PlannedCell, Sample, StoredCell
from kernelsweep.model.build import BuildFacts
from kernelsweep.model.failure import CannotStart, Failure, Unavailable
from kernelsweep.model.machine import Hardware, Machine
from kernelsweep.model.protocols import Launcher
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.results import CellResult
from kernelsweep.model.sample import Program
from kernelsweep.readers.attempt import AttemptReader
from kernelsweep.records import typed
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


class _Referee:
    """Stores each sample, and reads it as the parse job will, to know when to stop."""

    def __init__(
        self, header: Header, reader: AttemptReader, request: MeasureRequest, scratch: Path
    ) -> None:
        self.writer, self.reader = AttemptWriter(scratch), reader
        self._stopper = Stopper(request.goal)
        stored_axes = [cell.axes for cell in header.cells]
        self._order = [stored_axes.index(cell.axes) for cell in request.cells]
        self.saw_a_kill, self.whole_s = False, 0.0

    def accepts(self, sample: Sample) -> bool:
        self.writer.add(sample)
        self.saw_a_kill |= (
            sample.exit in (-signal.SIGKILL, 128 + signal.SIGKILL) and not sample.timed_out
        )
        return self.reader.add(sample)

    def _cells(self) -> list[CellResult]:
        return list(map(self.reader.cells().__getitem__, self._order))

    def ends_after_round(self) -> bool:
        self.writer.end_round()
        self.whole_s = self.reader.spent_s
        return self._stopper.has_enough(self._cells, self.reader.rounds, self.whole_s)


class _Earlier(NamedTuple):
    name: str
    header: Header
    reader: AttemptReader  # that has read its samples


def _to_continue(request: MeasureRequest, folder: Path) -> _Earlier | None:
    """The latest attempt on this very hardware, unless it has a fault or is to be replaced."""
    for name in attempts_in(folder)[-1:]:
        with contextlib.suppress(Damaged):
            if serial_of(name) >= request.first_serial:
                header, samples = read_attempt(folder / name)
                reader = AttemptReader(header, request.reading)
                for _, sample in samples:
                    reader.add(sample)
                if not any(cell.failure for cell in reader.cells()):
                    return _Earlier(name, header, reader)
    return None


class _Preparer:
    """Gets each cell ready to run on this very node, before any clock starts."""

    def __init__(self, request: MeasureRequest, results: Path, hardware: Hardware) -> None:
        self._request, self._results, self._hardware = request, results, hardware
        self._build = functools.cache(self._build_here)

    def _build_here(self, key: str) -> Path | Failure:
        planned_folder = self._results / self._request.folders[key]
        folder, planned = building.localised(
            planned_folder, self._request.builds[key], self._hardware
        )
        failure = building.failure_in(folder) if folder == planned_folder else None
        return failure or building.build(folder, planned) or folder

    def _builds(self, cell: PlannedCell) -> dict[str, Path]:
        try:
            if cell.backend:
                target_for(cell.backend, self._hardware)
        except Unavailable as reason:
            raise CannotStart(
                f"this node differs from the probed one: {reason}. Give the platform a `constraint`"
            ) from None
        folders = {}
        for role, key in cell.builds.items():
            if isinstance(built := self._build(key), Failure):
                raise CannotStart(built.reason)
            folders[role] = built
        return folders

    def prepared(self, cell: PlannedCell, scratch: Path) -> tuple[StoredCell, Program | None]:
        stored = StoredCell(**vars(cell), failure=None, skipped=None, build_facts={})
        try:
            builds = self._builds(cell)
            if "kernel" in builds:
                facts = typed(BuildFacts, read_facts(builds["kernel"]))
                stored = replace(stored, skipped=facts.skipped, build_facts={"kernel": facts})
            launcher: Launcher = importlib.import_module(cell.launcher)
            return stored, None if stored.skipped else launcher.program(cell, builds, scratch)
        except CannotStart as reason:
            return replace(stored, failure=str(reason)), None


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
    )


def measure_group(request: MeasureRequest, results: Path, scratch: Path) -> tuple[Path, bool]:
    """Returns the attempt, and whether a sample was killed from outside."""
    machine = probe(request.tools)
    seen = machine_key(machine, request.uses_gpu, request.tools)
    planned_for = request.machine_key if seen != request.machine_key else None
    folder = folder_of(results, request.benchmark, request.key, seen)
    earlier, cells = _to_continue(request, folder), request.cells
    if earlier:  # its samples know their cells by position, and the baseline may have changed since
        stored_axes = [cell.axes for cell in earlier.header.cells]
        cells = sorted(cells, key=lambda cell: stored_axes.index(cell.axes))
    preparer = _Preparer(request, results, machine.hardware)
    prepared = [preparer.prepared(cell, scratch / str(i)) for i, cell in enumerate(cells)]
    header = _header(request, machine, [cell for cell, _ in prepared])
    header = replace(header, continues=earlier.name if earlier else None)
    reader = earlier.reader if earlier else AttemptReader(header, request.reading)
    referee, spent_before_s = _Referee(header, reader, request, scratch), reader.spent_s
    programs = {
        index: program
        for index, ((_, program), known) in enumerate(zip(prepared, reader.cells(), strict=True))
        if program and not known.skipped
    }
    gpu = machine.hardware.gpu if request.uses_gpu else None
    bus_id = gpu.bus_id if gpu else None
    try:
        measure_rounds(programs, referee, header.seed, request.timeout_s, bus_id, reader.rounds)
    except SystemExit:
        if referee.whole_s - spent_before_s >= WORTH_KEEPING_S:
            referee.writer.publish(header, folder, planned_for)
        raise
    if planned_for and request.probe:
        (results / request.probe).with_suffix(OUTDATED).touch()  # so that the next run probes again
    reached = replace(header, goal=request.goal)
    return referee.writer.publish(reached, folder, planned_for), referee.saw_a_kill
