"""Get each cell ready to run on this very node, before any clock starts."""

import functools
import importlib
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.observed import observed_by
from kernelsweep.backends.shapes import chosen
from kernelsweep.backends.targets import target_for
from kernelsweep.measure import building
from kernelsweep.model.attempt import PlannedCell, StoredCell
from kernelsweep.model.build import BuildFacts
from kernelsweep.model.failure import CannotStart, Failure, Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.observed import Observed
from kernelsweep.model.protocols import Launcher
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.sample import Program
from kernelsweep.records import typed


class Preparer:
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
        building.choose_shapes(folders.values(), self._hardware)
        return folders

    def prepared(self, cell: PlannedCell, scratch: Path) -> tuple[StoredCell, Program | None]:
        stored = StoredCell(**vars(cell), failure=None, skipped=None, build_facts={})
        try:
            gpu = self._hardware.gpu
            found = {role: chosen(folder, gpu) for role, folder in self._builds(cell).items()}
            builds = {role: folder for role, (folder, _) in found.items()}
            for observed in filter(None, map(observed_by, builds.values())):
                self.observed.append(
                    replace(observed, doubt=None) if cell.options.get("inputs") else observed
                )
            facts = {
                role: typed(BuildFacts, own)
                for role, (_, own) in found.items()
                if role == "kernel" or "shape" in own
            }
            skipped = facts["kernel"].skipped if "kernel" in facts else None
            stored = replace(stored, skipped=skipped, build_facts=facts)
            launcher: Launcher = importlib.import_module(cell.launcher)
            return stored, None if stored.skipped else launcher.program(cell, builds, scratch)
        except CannotStart as reason:
            return replace(stored, failure=str(reason)), None
