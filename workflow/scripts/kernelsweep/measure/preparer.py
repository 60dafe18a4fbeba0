"""Get each cell ready to run on this very node, before any clock starts."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.observed import observed_by
from kernelsweep.backends.shapes import chosen
from kernelsweep.backends.targets import target_for
from kernelsweep.files import digest
from kernelsweep.measure import building
from kernelsweep.measure.coverage import Coverage
from kernelsweep.model.attempt import PlannedCell, StoredCell
from kernelsweep.model.build import BuildFacts
from kernelsweep.model.failure import CannotStart, Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.observed import Observed
from kernelsweep.model.protocols import Launcher
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.model.sample import Program
from kernelsweep.records import typed

_Prepared = tuple[StoredCell, Program | None]  # without a program, the cell says why not


def unprepared(cell: PlannedCell) -> StoredCell:
    return StoredCell(**vars(cell), failure=None, skipped=None, build_facts={})


class Preparer:
    def __init__(
        self, request: MeasureRequest, results: Path, hardware: Hardware, scratch: Path
    ) -> None:
        self._request, self._results, self._hardware = request, results, hardware
        self._scratch, self._folders = scratch, dict[str, Path]()  # of the builds, by key
        self.observed: list[Observed] = []  # by the builds
        self._coverage, self._like = Coverage(request), ""  # and a build that was traced

    def _build_here(self, cells: Iterable[PlannedCell]) -> None:
        """Those that no build job has made, or tried to."""
        missing, traced = {}, {}
        users = {key: cell for cell in cells for key in cell.builds.values()}
        for key, cell in (pair for pair in users.items() if pair[0] not in self._folders):
            as_planned = self._results / self._request.folders[key]
            folder, planned = building.localised(
                as_planned, self._request.builds[key], self._hardware
            )
            self._folders[key] = folder
            if self._request.goal.find == "best" and planned.options.get("script"):
                if self._coverage.stands_for(cell.axes):
                    planned = replace(planned, options={**planned.options, "like": self._like})
                else:
                    traced[folder] = cell.axes
            if not (folder == as_planned and building.failure_in(folder)):
                missing[folder] = planned
        building.build(missing)
        for folder, axes in traced.items():
            if not building.failure_in(folder):
                self._coverage.add(axes, digest(observed_by(folder)))
                self._like = str(folder)

    def _builds(self, cell: PlannedCell) -> dict[str, Path]:
        try:
            if cell.backend:
                target_for(cell.backend, self._hardware)
        except Unavailable as reason:
            raise CannotStart(
                f"this node differs from the probed one: {reason}. Give the platform a `constraint`"
            ) from None
        folders = {role: self._folders[key] for role, key in cell.builds.items()}
        for failure in filter(None, map(building.failure_in, folders.values())):
            raise CannotStart(failure.reason)
        building.choose_shapes(folders.values(), self._hardware)
        return folders

    def prepared(self, cells: Mapping[int, PlannedCell]) -> dict[int, _Prepared]:
        self._build_here(cells.values())
        return {i: self._prepared(cell, self._scratch / str(i)) for i, cell in cells.items()}

    def _prepared(self, cell: PlannedCell, scratch: Path) -> _Prepared:
        stored = unprepared(cell)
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
