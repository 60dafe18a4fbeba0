"""`find: best`: rank a group's cells from rounds that each hold only some of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelsweep.analysis import noise
from kernelsweep.analysis.verdicts import Comparison, compare_group
from kernelsweep.model.results import CellResult
from kernelsweep.units import COUNT

MISS = 0.001  # the chance for each end of a cell's interval, under the model of the noise
FEWEST_ROUNDS = 2  # before a cell drops out
COLUMNS = ("rank", "ratio", "low", "high", "rounds", "tied")
_TINY = 1e-100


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


def _sign(cell: CellResult) -> int:
    return {"lower": 1, "higher": -1}.get(cell.metrics[0].better or "", 0)


def standings(cells: Sequence[CellResult]) -> list[Standing]:
    """The leader first. Empty if nothing is measured, or it is not known which way is better."""
    first = next((cell for cell in cells if cell.rounds), None)
    if not (first and _sign(first)):
        return []
    headline = first.metrics[0]
    raced = {
        index: cell.in_rounds(set(cell.round_numbers) - set(cell.confirming))
        for index, cell in enumerate(cells)
        if cell.rounds and headline in cell.metrics
    }
    counts = np.array([cell.rounds for cell in raced.values()])
    values = np.concatenate([cell.values[headline.name] for cell in raced.values()])
    values = np.maximum(values, _TINY)
    found = noise.fit(
        _sign(first) * np.log(values),
        np.repeat(np.arange(len(raced)), counts),
        np.concatenate([cell.round_numbers for cell in raced.values()]),
    )
    # A cell with few samples must be further ahead, as there are many such to be lucky.
    leader = int(np.argmin(found.levels + found.noise.spread / np.sqrt(counts)))
    low, high = found.bounds(MISS)
    low = np.where(found.may_be_all_delayed(leader), np.minimum(low, found.levels[leader]), low)
    if headline.unit != COUNT:  # a rounded value may be off by half a step, on either side
        steps = np.array([cell.resolutions.get(headline.name, 0.0) for cell in raced.values()])
        blur = np.log1p(steps / 2 / np.exp(_sign(first) * found.levels))
        low, high = low - blur - blur[leader], high + blur + blur[leader]
    ends = np.array([found.levels, low, high]) - found.levels[leader]
    ends[:, leader] = 0
    every = [Standing(*one) for one in zip(raced, counts.tolist(), *ends.tolist(), strict=True)]
    return [every.pop(leader), *sorted(every, key=lambda one: one.behind)]


def row_of(cell: CellResult, standing: Standing, rank: int) -> dict[str, object]:
    """With the headline's ratios to the best cell's."""
    ratio, *ends = (
        math.exp(min(_sign(cell) * end, 700)) if math.isfinite(end) else max(0, _sign(cell) * end)
        for end in (standing.behind, standing.at_least, standing.at_most)
    )
    values = (rank, ratio, *sorted(ends), cell.rounds, not standing.is_out)
    return dict(zip(COLUMNS, values, strict=True))


def finalists(cells: Sequence[CellResult], leader: int) -> list[int]:
    """The baseline, which is the first cell with a result, and the leader."""
    return list(dict.fromkeys([next(i for i, cell in enumerate(cells) if cell.rounds), leader]))


def in_the_final(pair: Sequence[CellResult]) -> list[CellResult]:
    """With only the rounds that had no say in who leads, and so hold none of the winner's luck."""
    rounds = set.intersection(*(set(cell.confirming) for cell in pair))
    return [cell.in_rounds(rounds) for cell in pair]


def gain(
    cells: Sequence[CellResult], leader: int, margin: float, candidates: float
) -> list[Comparison]:
    pair = [cells[index] for index in finalists(cells, leader)]
    found = compare_group(in_the_final(pair), margin, candidates)
    return [replace(one, baseline=pair[0], candidate=pair[-1]) for one in found]
