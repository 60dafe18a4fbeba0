"""One model of the noise for all cells of a group, so that two or three samples of each say much.

A sample's logarithm is its cell's level, plus its round's, plus noise. The noise is normal, but now
and then other work delays a sample, and rarely one is lucky. Lower is better throughout.
"""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kernelsweep.analysis.intervals import Floats

Indices = NDArray[np.intp]
LEAST_SPREAD = 0.002
_LUCKY_SHARE = 0.01
_ALL_DELAYED = 0.005  # a chance that is small enough to ignore
_FIRST_VALUES = 7  # of a cell, for the first guess at its level
_ITERATIONS = 10
_GRID = np.linspace(-1, 1, 121)
_REACH = 5  # of a level's interval, in logarithms


@dataclass(frozen=True)
class Noise:
    spread: float
    delayed: float  # the share of samples
    delay: float  # their mean

    def usual(self, residuals: Floats) -> Floats:
        peak = (1 - self.delayed - _LUCKY_SHARE) / (self.spread * math.sqrt(2 * math.pi))
        return peak * np.exp(-0.5 * np.square(residuals / self.spread))

    def unusual(self, residuals: Floats) -> Floats:
        onset = (1 + np.tanh(residuals / self.spread)) / 2
        share = self.delayed * onset + _LUCKY_SHARE * (1 - onset)
        return share / self.delay * np.exp(-np.abs(residuals) / self.delay) + 1e-300

    def log_density(self, residuals: Floats) -> Floats:
        return np.log(self.usual(residuals) + self.unusual(residuals))


@dataclass(frozen=True)
class Fit:
    levels: Floats  # by cell
    cells: Indices  # by sample
    residuals: Floats
    noise: Noise
    freedom: float  # behind the spread

    @property
    def counts(self) -> Indices:
        return np.bincount(self.cells)

    @property
    def has_too_few(self) -> NDArray[np.bool_]:
        """By cell: samples, to be sure that not all were delayed."""
        return self.noise.delayed**self.counts > _ALL_DELAYED

    def may_be_all_delayed(self, leader: int) -> NDArray[np.bool_]:
        """Delays can be all alike, as on a shared core. A few delayed samples then agree like good ones."""
        gaps = (self.levels - self.levels[leader]) / self.noise.delay
        return self.has_too_few & (gaps > 0.5) & (gaps < 2)

    def bounds(self, alpha: float) -> tuple[Floats, Floats]:
        """On each level's distance from another that is measured as well, each with this chance to miss."""
        if self.freedom < 1:
            return self.levels - math.inf, self.levels + math.inf
        # With few samples the spread may be too low. This is nearly Student's quantile over the normal one.
        z = statistics.NormalDist().inv_cdf(1 - alpha)
        student = math.sqrt(self.freedom * math.expm1(z * z / (self.freedom - 0.5))) / z
        spread = self.noise.spread * student * math.sqrt(2)
        noise = replace(self.noise, spread=spread, delay=max(self.noise.delay, 2 * spread))
        # Fine near the level, and coarse out to where every sample would have been delayed.
        errors = spread / np.sqrt(self.counts)
        shifts = errors[:, None] * np.sinh(_GRID * np.arcsinh(_REACH / errors)[:, None])
        # The wider noise has another centre, which is the same for all cells.
        centres = spread * _GRID
        centre = centres[noise.log_density(self.residuals[:, None] - centres).sum(0).argmax()]
        logarithms = np.zeros_like(shifts)
        moved = self.residuals[:, None] - centre - shifts[self.cells]
        np.add.at(logarithms, self.cells, noise.log_density(moved))
        mass = np.exp(logarithms - logarithms.max(1, keepdims=True)) * np.gradient(shifts, axis=1)
        below = (mass.cumsum(1) - mass / 2) / mass.sum(1, keepdims=True)
        ends = [np.interp([alpha, 1 - alpha], *pair) for pair in zip(below, shifts, strict=True)]
        low, high = self.levels + np.array(ends).T
        return np.minimum(low, self.levels), np.maximum(high, self.levels)


def _first_guess(values: Floats, cells: Indices, rounds: Indices) -> tuple[Floats, Floats]:
    """Round by round, so that cells which join later are tied to the others by those that were there."""
    by_round, seen = defaultdict(list), defaultdict[int, list[float]](list)
    for value, cell, number in zip(values.tolist(), cells.tolist(), rounds.tolist(), strict=True):
        by_round[number].append((cell, value))
    levels, drifts = dict[int, float](), np.zeros(rounds.max() + 1)
    for number, taken in sorted(by_round.items()):
        known = [value - levels[cell] for cell, value in taken if cell in levels]
        drifts[number] = drift = statistics.median_low(known or [0.0])
        for cell, value in taken:
            if len(own := seen[cell]) < _FIRST_VALUES:
                own.append(value - drift)
                levels[cell] = sorted(own)[len(own) // 3]
    return np.array([levels[cell] for cell in range(cells.max() + 1)]), drifts


def fit(values: Floats, cells: Indices, rounds: Indices) -> Fit:
    """By expectation and maximisation. Every cell number up to the highest must have a sample."""
    levels, drifts = _first_guess(values, cells, rounds)
    residuals = values - levels[cells] - drifts[rounds]
    fitted = len(levels) + len(np.unique(rounds)) - 1
    spare = max(0, len(values) - fitted)
    # The fitted numbers have made as many residuals zero. A third of the rest lie within 0.43 spreads.
    third = np.sort(np.abs(residuals))[min(fitted + spare // 3, len(values) - 1)]
    noise, freedom = Noise(max(third / 0.43, LEAST_SPREAD), 0.1, 0.3), 0.0
    for _ in range(_ITERATIONS):
        weights = noise.usual(residuals) + 1e-300
        weights = np.maximum(weights / (weights + noise.unusual(residuals)), 1e-12)
        for numbers, indices in ((levels, cells), (drifts, rounds)) * 2:
            sums, counts = (np.bincount(indices, w) for w in (weights * residuals, weights))
            numbers += (change := sums / np.maximum(counts, 1e-300))
            residuals -= change[indices]
        # One delay of 30% in twenty samples is assumed beforehand.
        delays, freedom = float((1 - weights).sum()), float(weights.sum()) - fitted
        spread = math.sqrt(weights @ np.square(residuals) / max(freedom, 1))
        noise = Noise(
            max(spread, LEAST_SPREAD),
            min(0.7, (delays + 1) / (spare + 20)),
            max(float((1 - weights) @ np.abs(residuals) + 0.3) / (delays + 1), 2 * spread),
        )
    return Fit(levels, cells, residuals, noise, freedom)
