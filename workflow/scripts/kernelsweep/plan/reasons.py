"""Why a group that has been measured before is measured again, in words."""

import contextlib
import os

from kernelsweep.files import digest
from kernelsweep.model.attempt import Header, PlannedCell
from kernelsweep.model.machine import Machine
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.plan.reuse import Reuse
from kernelsweep.store.attempts import Damaged, NewerFormat, keys_of, read_header, time_of

NEW = "it is new"
_AS_TYPED = {
    "script": "run",
    "words": "run",
    "inputs_digest": "inputs",
    "files": "metrics",
    "environment": "env",
}


def _setting(old: PlannedCell, new: PlannedCell) -> str | None:
    before, after = (
        {
            **cell.options,
            **{
                name: getattr(cell, name)
                for name in ("environment", "threads", "ranks", "nodes", "gpus")
            },
        }
        for cell in (old, new)
    )
    changed = (
        name for name in before | after if digest(before.get(name)) != digest(after.get(name))
    )
    return next((f"`{_AS_TYPED.get(name, name)}` changed" for name in changed), None)


def _variable(header: Header, request: MeasureRequest) -> str | None:
    old, new = header.variables, request.variables
    if not (old and new) or old.digest == new.digest:
        return None
    names = sorted({name for name, _ in old.tags.items() ^ new.tags.items()})
    return f"{', '.join(f'${name}' for name in names[:4]) or 'a variable'}{', …' * (len(names) > 4)} changed"


def _in_its_key(header: Header, request: MeasureRequest) -> str:
    old = {digest(cell.axes): cell for cell in header.cells}
    if old.keys() != {digest(cell.axes) for cell in request.cells}:
        return "its cells changed"
    pairs = [(old[digest(cell.axes)], cell) for cell in request.cells]
    if found := _variable(header, request) or next(
        filter(None, (_setting(*pair) for pair in pairs)), None
    ):
        return found
    if any(before.code != after.code for before, after in pairs):
        return "the code that measures it changed"
    if any(before.builds != after.builds for before, after in pairs):
        return "what its build is made from changed"
    return "its platform changed"


class Reasons:
    def __init__(self, reuse: Reuse) -> None:
        self._reuse = reuse
        self._newest: dict[str, dict[str, str]] = {}  # by benchmark, then by a cell's axes

    def _last_of(self, request: MeasureRequest) -> str | None:
        attempts = self._reuse.attempts
        if (newest := self._newest.get(request.benchmark)) is None:
            newest = self._newest[request.benchmark] = {}
            for attempt in sorted(
                attempts.stored(request.benchmark), key=lambda a: (time_of(a), os.path.basename(a))
            ):
                with contextlib.suppress(Damaged, NewerFormat):
                    cells = attempts.parse(attempt, request.reading).cells
                    newest |= {digest(cell.axes): attempt for cell in cells}
        return next(filter(None, (newest.get(digest(cell.axes)) for cell in request.cells)), None)

    def of(self, request: MeasureRequest, machine: Machine) -> str:
        """For a group that no stored attempt describes."""
        if not (
            last := next(iter(self._reuse.with_its_keys(request)), None) or self._last_of(request)
        ):
            return NEW
        header = read_header(self._reuse.results / last)
        if header.key == request.key and (request.key, request.machine_key) not in keys_of(last):
            return "the hardware or a library's version changed"
        return self._reuse.change(last, request, machine) or _in_its_key(header, request)
