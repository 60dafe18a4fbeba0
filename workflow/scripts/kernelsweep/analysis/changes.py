"""`find: changes`: where an ordered group's headline steps or drifts, from the cells tried so far."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from kernelsweep.analysis.levels import Levels, confirmed, levels_of
from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.results import CellResult

MISS = 0.0001  # a false lead costs builds
PAIRED_SIGMAS = 2.5
FEWEST_PAIRS = 12  # for an interval of their own
DRIFT_SHARE = 0.7  # of a change, that no single gap may hold for it to be a drift
COLUMNS = ("metric", "commit", "previous", "ratio", "low", "high", "verdict", "kind", "subject")
LEVEL_COLUMNS = ("place", "level", "unseen")


class Kind(StrEnum):
    STEP = auto()  # between neighbours
    RANGE = auto()  # somewhere among cells that failed, or that the budget did not reach
    DRIFT = auto()


@dataclass(frozen=True)
class Gap:
    """From one cell that has a level to a later one, in logarithms."""

    first: int
    last: int
    shift: float
    low: float
    high: float
    is_sure: bool  # both have enough samples
    pairs: int

    @property
    def at_most(self) -> float:
        return max(-self.low, self.high)

    def differs(self, margin: float) -> bool:
        return (
            self.is_sure and not self.low <= 0 <= self.high and abs(self.shift) > math.log1p(margin)
        )

    def is_open(self, margin: float) -> bool:
        return not (self.differs(margin) or (self.is_sure and self.at_most <= math.log1p(margin)))


class History:
    def __init__(self, levels: Levels, margin: float) -> None:
        self.levels, self._margin = levels, margin
        self._places = {index: place for place, index in enumerate(levels.indices)}
        self._counts, self._has_too_few = levels.fit.counts, levels.fit.has_too_few
        self.gaps = list(itertools.starmap(self._gap, itertools.pairwise(levels.indices)))

    def _gap(self, first: int, last: int) -> Gap:
        """By the model, from the cell with fewer samples; or by the pairs' median, if that says more.

        On a busy machine it does, as samples that are close in time are often disturbed alike.
        """
        found, level = self.levels, self.levels.fit.levels
        a, b = self._places[first], self._places[last]
        if self._counts[b] <= self._counts[a]:
            low, high = found.low[b] - level[a], found.high[b] - level[a]
        else:
            low, high = level[b] - found.high[a], level[b] - found.low[a]
        blur, is_sure = found.blur[a] + found.blur[b], not self._has_too_few[[a, b]].any()
        shift, pairs = level[b] - level[a], found.paired(a, b)
        if (count := len(pairs)) >= FEWEST_PAIRS:
            beyond = int((count - PAIRED_SIGMAS * math.sqrt(count)) / 2)
            if pairs[-1 - beyond] - pairs[beyond] < high - low:
                shift, low, high, is_sure = (
                    pairs[count // 2],
                    pairs[beyond],
                    pairs[-1 - beyond],
                    True,
                )
        return Gap(first, last, shift, low - blur, high + blur, is_sure, count)

    def suspects(self) -> list[tuple[Gap, Kind]]:
        """The gaps that differ, and between those, each stretch that drifts."""
        found = []
        for differs, some in itertools.groupby(self.gaps, lambda gap: gap.differs(self._margin)):
            gaps = list(some)
            if differs:
                found += [(g, Kind.STEP if g.last == g.first + 1 else Kind.RANGE) for g in gaps]
            elif (whole := self._gap(gaps[0].first, gaps[-1].last)).differs(self._margin):
                is_spread = all(gap.at_most < DRIFT_SHARE * abs(whole.shift) for gap in gaps)
                found += [(whole, Kind.DRIFT)] * is_spread
        return found


def history_of(cells: Sequence[CellResult], margin: float) -> History | None:
    return History(levels, margin) if (levels := levels_of(cells, MISS)) else None


def checked(
    cells: Sequence[CellResult], history: History, margin: float, candidates: float
) -> list[tuple[Gap, Kind, list[Comparison]]]:
    """Each suspect, with the verdicts of the rounds that only check it. They share the group's error rate."""
    suspects = history.suspects()
    return [
        (
            gap,
            kind,
            confirmed([cells[gap.first], cells[gap.last]], margin, candidates * len(suspects)),
        )
        for gap, kind in suspects
    ]
