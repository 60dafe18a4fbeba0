"""Measure one group, and store the attempt under the machine that it ran on."""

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

from kernelsweep.analysis.verdicts import LOOKS, is_finished
from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.probe import probe
from kernelsweep.backends.targets import target_for
from kernelsweep.layout import OUTDATED
from kernelsweep.measure import building
from kernelsweep.measure.rounds import measure_rounds
from kernelsweep.model.attempt import Header, PlannedCell, Sample, StoredCell
from kernelsweep.model.build import BuildFacts
from kernelsweep.model.failure import CannotStart, Failure, Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.protocols import Launcher
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.sample import Program
from kernelsweep.readers.attempt import AttemptReader
from kernelsweep.records import typed
from kernelsweep.store.attempts import AttemptWriter, folder_of
from kernelsweep.store.keys import machine_key


class _Referee:
    """Stores each sample, and reads it as the parse job will, to know when to stop."""

    def __init__(self, writer: AttemptWriter, header: Header, request: MeasureRequest) -> None:
        self._writer, self._margin = writer, request.margin
        self._reader = AttemptReader(header, request.reading)
        self.saw_a_kill = False

    def accepts(self, sample: Sample) -> bool:
        self._writer.add(sample)
        self.saw_a_kill |= (
            sample.exit in (-signal.SIGKILL, 128 + signal.SIGKILL) and not sample.timed_out
        )
        return self._reader.add(sample)

    def is_finished(self) -> bool:
        rounds = self._reader.rounds
        return rounds in LOOKS and is_finished(self._reader.cells(), rounds, self._margin)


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


def measure_group(request: MeasureRequest, results: Path, scratch: Path) -> tuple[Path, bool]:
    """Returns the attempt, and whether a sample was killed from outside."""
    machine = probe(request.tools)
    preparer = _Preparer(request, results, machine.hardware)
    prepared = [preparer.prepared(cell, scratch / str(i)) for i, cell in enumerate(request.cells)]
    header = Header(
        benchmark=request.benchmark,
        suite=request.suite,
        key=request.key,
        budget_s=request.budget_s,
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
        cells=[cell for cell, _ in prepared],
    )
    writer = AttemptWriter(header, scratch)
    referee = _Referee(writer, header, request)
    programs = {index: program for index, (_, program) in enumerate(prepared) if program}
    gpu = machine.hardware.gpu if request.uses_gpu else None
    limits = (request.budget_s, request.timeout_s)
    measure_rounds(programs, referee, header.seed, *limits, gpu.bus_id if gpu else None)
    seen = machine_key(machine, request.uses_gpu, request.tools)
    planned_for = request.machine_key if seen != request.machine_key else None
    if planned_for and request.probe:
        (results / request.probe).with_suffix(OUTDATED).touch()  # so that the next run probes again
    folder = folder_of(results, request.benchmark, request.key, seen)
    return writer.publish(folder, planned_for), referee.saw_a_kill
