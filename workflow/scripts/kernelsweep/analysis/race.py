"""`find: best`: rank a group's cells from rounds that each hold only some of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelsweep.analysis.levels import confirmed, levels_of, sign_of
from kernelsweep.analysis.verdicts import Comparison
from kernelsweep.model.results import CellResult

MISS = 0.001  # the chance for each end of a cell's interval, under the model of the noise
FEWEST_ROUNDS = 2  # before a cell drops out
MOST_STEPS_FROM_ZERO = 10  # of the last printed digit, for a time of 0 to be believed
COLUMNS = ("rank", "ratio", "low", "high", "rounds", "tied")


@dataclass(frozen=True)
class Standing:
    """How far a cell is behind the leader, in logarithms."""

    index: int  # in the group
    rounds: int  # of the race
    behind: float
    at_least: float
    at_most: float

    @property
    def is_out(self) -> bool:
        return self.at_least > 0 and self.rounds >= FEWEST_ROUNDS

    def is_within(self, margin: float) -> bool:
        return math.log1p(-margin) <= self.at_least and self.at_most <= math.log1p(margin)


def _believable(cells: Sequence[CellResult]) -> Sequence[CellResult]:
    """Without the values of those that take no time, while every other takes long: they did not run."""
    if not any(cell.takes_no_time for cell in cells):
        return cells
    timed = [(c, c.metrics[0].name) for c in cells if c.rounds and not c.takes_no_time]
    # By the others' digits, as a bare 0 shows none.
    is_coarse = not timed or any(
        min(cell.values[name]) <= MOST_STEPS_FROM_ZERO * cell.resolutions.get(name, 0)
        for cell, name in timed
    )
    return [replace(c, values={}) if c.takes_no_time and not is_coarse else c for c in cells]


def standings(cells: Sequence[CellResult]) -> list[Standing]:
    """The leader first. Empty if nothing is measured, or it is not known which way is better."""
    if not (found := levels_of(_believable(cells), MISS)):
        return []
    fit = found.fit
    # A cell with few samples must be further ahead, as there are many such to be lucky.
    leader = int(np.argmin(fit.levels + fit.noise.spread / np.sqrt(fit.counts)))
    low = np.where(
        fit.may_be_all_delayed(leader), np.minimum(found.low, fit.levels[leader]), found.low
    )
    blur = found.blur + found.blur[leader]
    ends = np.array([fit.levels, low - blur, found.high + blur]) - fit.levels[leader]
    ends[:, leader] = 0
    each = zip(found.indices, fit.counts.tolist(), *ends.tolist(), strict=True)
    every = [Standing(*one) for one in each]
    return [every.pop(leader), *sorted(every, key=lambda one: one.behind)]


def row_of(cell: CellResult, standing: Standing, rank: int) -> dict[str, object]:
    """With the headline's ratios to the best cell's."""
    ratio, *ends = (
        math.exp(min(sign_of(cell) * end, 700))
        if math.isfinite(end)
        else max(0, sign_of(cell) * end)
        for end in (standing.behind, standing.at_least, standing.at_most)
    )
    values = (rank, ratio, *sorted(ends), cell.rounds, not standing.is_out)
    return dict(zip(COLUMNS, values, strict=True))


def finalists(cells: Sequence[CellResult], leader: int) -> list[int]:
    """The baseline, which is the first cell with a result, and the leader."""
    return list(dict.fromkeys([next(i for i, cell in enumerate(cells) if cell.rounds), leader]))


def gain(
    cells: Sequence[CellResult], leader: int, margin: float, candidates: float
) -> list[Comparison]:
    return confirmed([cells[index] for index in finalists(cells, leader)], margin, candidates)
