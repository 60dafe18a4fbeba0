"""Compare each request with the store, and name the receipt that answers it."""

from dataclasses import dataclass
from pathlib import Path

from kernelsweep.layout import RECEIPTS, slug
from kernelsweep.model.requests import MeasureRequest, Receipt
from kernelsweep.plan.attempts import Attempts
from kernelsweep.plan.numbering import Numbering
from kernelsweep.records import load_if_whole


@dataclass(frozen=True)
class Forced:
    """What --forceall and --forcerun ask for."""

    builds: bool = False
    measurements: bool = False
    files: tuple[str, ...] = ()


class Receipts:
    def __init__(self, results: Path, attempts: Attempts, forced: Forced) -> None:
        self._results, self._attempts, self._forced = results, attempts, forced
        self._numbering = Numbering(results)
        self.lost: dict[str, Receipt] = {}  # for good attempts; no job is needed to write them
        # Each names an attempt that the user wants replaced, so an interrupted run is not forgotten.
        self.wishes: dict[str, Receipt] = {}

    def _names(self, file: str | None, attempt: str) -> bool:
        return bool(file) and load_if_whole(Receipt, self._results / str(file)) == Receipt(attempt)

    def _stem(self, request: MeasureRequest) -> str:
        return f"{RECEIPTS}/{slug(request.benchmark)}/{request.key}-{request.machine_key}"

    def last(self, request: MeasureRequest) -> str | None:
        return self._numbering.last(self._stem(request))

    def settle(self, request: MeasureRequest, remeasure: bool) -> tuple[str, str | None]:
        """The receipt to ask Snakemake for, and the attempt that it names if that is stored."""
        stem, attempt, forced = self._stem(request), self._attempts.latest(request), self._forced
        last, following, wish = self.last(request), self._numbering.following(stem), f"{stem}.again"
        if last and any(file.endswith(last) for file in forced.files):
            return last, None
        if attempt and (remeasure or forced.measurements or (forced.builds and request.builds)):
            self.wishes[wish] = Receipt(attempt)
        elif (
            attempt and not self._names(wish, attempt) and self._attempts.is_good(attempt, request)
        ):
            if last and self._names(last, attempt):
                return last, attempt
            self.lost[following] = Receipt(attempt)
            return following, attempt
        return following, None
