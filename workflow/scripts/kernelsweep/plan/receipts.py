"""Compare each request with the store, and name the receipt that answers it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kernelsweep.cluster.sites import Site
from kernelsweep.layout import RECEIPTS, slug
from kernelsweep.model.machine import Machine
from kernelsweep.model.requests import MeasureRequest, Receipt, Source
from kernelsweep.plan.numbering import Numbering
from kernelsweep.plan.reasons import Reasons
from kernelsweep.plan.reuse import Reuse
from kernelsweep.records import load_if_whole
from kernelsweep.store.attempts import serial_of


@dataclass(frozen=True)
class Forced:
    """What --forceall and --forcerun ask for."""

    builds: bool = False
    measurements: bool = False
    files: Sequence[str] = ()


class Receipts:
    def __init__(self, reuse: Reuse, forced: Forced, may_measure: bool) -> None:
        self._results, self._reuse, self._reasons = reuse.results, reuse, Reasons(reuse)
        self._forced, self._may_measure, self._numbering = (
            forced,
            may_measure,
            Numbering(reuse.results),
        )
        self.requests: dict[str, tuple[MeasureRequest, Site]] = {}  # by receipt
        self.to_write: dict[str, Receipt] = {}  # lost receipts, and wishes to measure again

    def _names(self, file: str, attempt: str) -> bool:
        path = f"{self._results}/{file}"
        return os.path.exists(path) and load_if_whole(Receipt, path) == Receipt(attempt)

    def ask(self, request: MeasureRequest, site: Site, machine: Machine, remeasure: bool) -> Source:
        stem = f"{RECEIPTS}/{slug(request.benchmark)}/{request.key}-{request.machine_key}"
        last, receipt = self._numbering.last(stem), self._numbering.following(stem)
        attempt, answer, forced = self._reuse.latest(request, machine), None, self._forced
        stored = self._reuse.with_its_keys(request)
        # It names the newest of the attempts to replace, so it outlasts an interrupted run.
        wish, first_serial = f"{stem}.again", serial_of(stored[0]) + 1 if stored else 1
        reason: str | None = "you asked for it"
        if not self._may_measure:  # an attempt whose inputs are in doubt is still shown
            receipt, answer = last or "", attempt or next(iter(stored), None)
        elif last and any(file.endswith(last) for file in forced.files):
            receipt = last
        elif stored and (remeasure or forced.measurements or (forced.builds and request.builds)):
            self.to_write[wish] = Receipt(stored[0])
        elif not attempt:
            reason = self._reasons.of(request, machine)
        elif not any(self._names(wish, one) for one in stored[: stored.index(attempt) + 1]):
            first_serial = serial_of(attempt)
            reason = self._reuse.attempts.shortfall(attempt, request)
            answer = None if reason else attempt
            if answer and last and self._names(last, answer):
                receipt = last
            elif answer:
                self.to_write[receipt] = Receipt(answer)
        if receipt:
            asked = replace(
                request,
                answer=answer,
                first_serial=first_serial,
                reason=reason or "its receipt is missing",
            )
            self.requests[receipt] = asked, site
        return Source(receipt=receipt)
