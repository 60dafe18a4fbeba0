"""Measure one group, and store the attempt under the machine that it ran on."""

import functools
import importlib
import os
import platform
import secrets
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from kernelsweep.analysis.stopping import Stopper
from kernelsweep.backends.artefact import observed_by, read_facts
from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.backends.probe import probe
from kernelsweep.backends.shell import forget_setups
from kernelsweep.backends.targets import target_for
from kernelsweep.files import digest
from kernelsweep.inputs.observing import Files
from kernelsweep.inputs.watching import MOST_STARTS
from kernelsweep.layout import OUTDATED
from kernelsweep.measure import building, process
from kernelsweep.measure.observer import Observer
from kernelsweep.measure.rounds import measure_rounds
from kernelsweep.measure.runner import Runner
from kernelsweep.model.attempt import Header, PlannedCell, Sample, StoredCell
from kernelsweep.model.build import BuildFacts
from kernelsweep.model.failure import CannotStart, Failure, Unavailable
from kernelsweep.model.machine import Hardware, Machine
from kernelsweep.model.observed import Observed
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
            is_sound = not any(cell.failure for cell in reader.cells())
            return _Earlier(name, header, reader) if is_sound else None
    return None


class _Preparer:
    """Gets each cell ready to run on this very node, before any clock starts."""

    def __init__(self, request: MeasureRequest, results: Path, hardware: Hardware) -> None:
        self._request, self._results, self._hardware = request, results, hardware
        self._build = functools.cache(self._build_here)
        self.observed: list[Observed] = []  # by the builds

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
            for observed in filter(None, map(observed_by, builds.values())):
                self.observed.append(
                    replace(observed, doubt=None) if cell.options.get("inputs") else observed
                )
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
        variables=request.variables,
    )


class _Job:
    def __init__(self, request: MeasureRequest, results: Path) -> None:
        self._request, self._results, self._machine = request, results, probe()
        seen = machine_key(self._machine, request.uses_gpu, bool(request.variables))
        self._planned_for = request.machine_key if seen != request.machine_key else None
        self._folder = folder_of(results, request.benchmark, request.key, seen)
        self.saw_a_kill = False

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
        earlier, cells = _to_continue(request, self._folder, Files(self._results)), request.cells
        if (
            earlier
        ):  # its samples know their cells by position, and the baseline may have changed since
            stored_axes = [cell.axes for cell in earlier.header.cells]
            cells = sorted(cells, key=lambda cell: stored_axes.index(cell.axes))
        preparer = _Preparer(request, self._results, hardware)
        prepared = [preparer.prepared(cell, scratch / str(i)) for i, cell in enumerate(cells)]
        header = replace(
            _header(request, self._machine, [cell for cell, _ in prepared]),
            continues=earlier.name if earlier else None,
            observed=preparer.observed + (earlier.header.observed if earlier else []),
        )
        reader = earlier.reader if earlier else AttemptReader(header, request.reading)
        every_cpu = cpus_by_preference()
        runners = {
            index: Runner(program, every_cpu, request.timeout_s)
            for index, ((_, program), known) in enumerate(
                zip(prepared, reader.cells(), strict=True)
            )
            if program and not known.skipped
        }

        def after_first_round(taken_s: dict[int, float]) -> bool:
            observer.trace(runners, taken_s, header.seed)
            return bool(observer.changed())

        writer = AttemptWriter(scratch)
        referee = _Referee(header, reader, request, writer, after_first_round)
        bus_id = hardware.gpu.bus_id if hardware.gpu and request.uses_gpu else None
        try:
            measure_rounds(runners, referee, header.seed, bus_id, reader.rounds)
        except SystemExit:
            if referee.whole_s >= WORTH_KEEPING_S and not observer.changed():
                self._publish(writer, header, observer.observed())
            raise
        self.saw_a_kill = referee.saw_a_kill
        observed = observer.observed()  # before the last look, so that no edit slips in between
        if path := observer.changed():
            if not is_last_start:
                return None
            reason = f"{path} keeps changing while it is measured"
            header = replace(header, cells=[replace(cell, failure=reason) for cell in header.cells])
        return self._publish(writer, replace(header, goal=request.goal), observed)


def measure_group(request: MeasureRequest, results: Path, scratch: Path) -> tuple[Path, bool]:
    """Returns the attempt, and whether a sample was killed from outside."""
    job, known, attempt, start = _Job(request, results), list[str](), None, 0
    while not attempt:
        start += 1
        observer = Observer(results, request.goal.budget_s, known)
        (scratch / str(start)).mkdir()
        forget_setups()
        with process.leaving_no_daemon():
            attempt = job.measure(observer, scratch / str(start), start == MOST_STARTS)
        known = list(observer.watch.before)
    return attempt, job.saw_a_kill
