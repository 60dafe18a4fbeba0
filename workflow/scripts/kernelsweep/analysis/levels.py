"""What both searches know of a group. Some rounds lead them to an answer, and others only check it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelsweep.analysis import noise
from kernelsweep.analysis.intervals import Floats
from kernelsweep.analysis.verdicts import Comparison, compare_group
from kernelsweep.model.results import CellResult
from kernelsweep.units import COUNT

_TINY = 1e-100


@dataclass(frozen=True)
class Levels:
    """Of the headline, in logarithms, with lower as better."""

    indices: list[int]  # in the group, of the cells that have one
    fit: noise.Fit
    low: Floats
    high: Floats
    blur: Floats  # by which a rounded value may be off
    values: list[Floats]
    rounds: list[list[int]]

    def paired(self, a: int, b: int) -> Floats:
        """The differences between two of them in the rounds that they share, sorted."""
        _, in_a, in_b = np.intersect1d(self.rounds[a], self.rounds[b], return_indices=True)
        return np.sort(self.values[b][in_b] - self.values[a][in_a])


def sign_of(cell: CellResult) -> int:
    return {"lower": 1, "higher": -1}.get(cell.metrics[0].better or "", 0)


def sample_s(cell: CellResult) -> float:
    """The least, since some samples have also waited for builds."""
    return min(cell.conditions.elapsed_s, default=0.0)


def levels_of(cells: Sequence[CellResult], miss: float) -> Levels | None:
    """None if nothing is measured, or it is not known which way is better."""
    first = next((cell for cell in cells if cell.rounds), None)
    if not (first and (sign := sign_of(first))):
        return None
    name = first.metrics[0].name
    own = {
        index: cell.in_rounds(set(cell.round_numbers) - set(cell.confirming))
        for index, cell in enumerate(cells)
        if cell.rounds and first.metrics[0] in cell.metrics
    }
    steps = np.array([cell.resolutions.get(name, 0.0) for cell in own.values()])
    # What is printed as 0 is below half a step.
    floors = zip(own.values(), np.maximum(steps / 4, _TINY), strict=True)
    values = [sign * np.log(np.maximum(cell.values[name], floor)) for cell, floor in floors]
    rounds = [cell.round_numbers for cell in own.values()]
    owners = np.repeat(np.arange(len(own)), list(map(len, rounds)))
    fit = noise.fit(np.concatenate(values), owners, np.concatenate(rounds))
    blur = np.log1p(steps / 2 / np.exp(sign * fit.levels)) * (first.metrics[0].unit != COUNT)
    return Levels(list(own), fit, *fit.bounds(miss), blur, values, rounds)


def in_checking_rounds(pair: Sequence[CellResult]) -> list[CellResult]:
    """Those had no say in choosing the pair, and so hold none of the luck that the choice did."""
    rounds = set.intersection(*(set(cell.confirming) for cell in pair))
    return [cell.in_rounds(rounds) for cell in pair]


def confirmed(pair: Sequence[CellResult], margin: float, candidates: float) -> list[Comparison]:
    found = compare_group(in_checking_rounds(pair), margin, candidates)
    return [replace(one, baseline=pair[0], candidate=pair[-1]) for one in found]
