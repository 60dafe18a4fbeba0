"""Compare each request with the store, and name the receipt that answers it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelsweep.cluster.sites import Site
from kernelsweep.layout import RECEIPTS, slug
from kernelsweep.model.requests import MeasureRequest, Receipt, Source
from kernelsweep.parsing.attempts import Attempts
from kernelsweep.plan.numbering import Numbering
from kernelsweep.records import load_if_whole
from kernelsweep.store.attempts import serial_of


@dataclass(frozen=True)
class Forced:
    """What --forceall and --forcerun ask for."""

    builds: bool = False
    measurements: bool = False
    files: Sequence[str] = ()


class Receipts:
    def __init__(
        self, results: Path, attempts: Attempts, forced: Forced, may_measure: bool
    ) -> None:
        self._results, self._attempts, self._forced = results, attempts, forced
        self._may_measure, self._numbering = may_measure, Numbering(results)
        self.requests: dict[str, tuple[MeasureRequest, Site]] = {}  # by receipt
        self.to_write: dict[str, Receipt] = {}  # lost receipts, and wishes to measure again

    def _names(self, file: str, attempt: str) -> bool:
        path = f"{self._results}/{file}"
        return os.path.exists(path) and load_if_whole(Receipt, path) == Receipt(attempt)

    def ask(self, request: MeasureRequest, site: Site, remeasure: bool) -> Source:
        stem = f"{RECEIPTS}/{slug(request.benchmark)}/{request.key}-{request.machine_key}"
        last, receipt = self._numbering.last(stem), self._numbering.following(stem)
        attempt, answer, forced = self._attempts.latest(request), None, self._forced
        wish = f"{stem}.again"  # names the attempt to replace, so it outlasts an interrupted run
        is_wished = remeasure or forced.measurements or (forced.builds and request.builds)
        first_serial = serial_of(attempt) + 1 if attempt else 1
        if not self._may_measure:
            receipt, answer = last or "", attempt
        elif last and any(file.endswith(last) for file in forced.files):
            receipt = last
        elif attempt and is_wished:
            self.to_write[wish] = Receipt(attempt)
        elif attempt and not self._names(wish, attempt):
            first_serial -= 1
            answer = attempt if self._attempts.is_good(attempt, request) else None
            if answer and last and self._names(last, answer):
                receipt = last
            elif answer:
                self.to_write[receipt] = Receipt(answer)
        if receipt:
            self.requests[receipt] = (
                replace(request, answer=answer, first_serial=first_serial),
                site,
            )
        return Source(receipt=receipt)
