"""The channels, and how they learn from weighted points.

Shares and chances move by the square root of the credit that they earn, as in Kleiss and Pittau,
Comput. Phys. Commun. 83 (1994) 141.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from kernelsweep.kernels.evgen import layout as at
from kernelsweep.kernels.evgen.layout import BINS, OPTIONS

TRAINING_SHARE = (
    0.3  # of the points. They are not counted: weighting estimates by their own errors is biased
)
TRAINING_STEPS = 14
POINTS_PER_CHANNEL = 4000
MOST_CHANNELS = 64  # unless there are more ways to take the recoil
CAPPED_POINTS = 5  # of a batch, whose credit is cut to the next one's
PRIOR_POINTS = 1  # in each bin, that speak for leaving it as it is
FLOOR = 0.1  # of an even share, below which no option falls


def iterations(points: int) -> list[int]:
    """The points of each step of the training, and last those that are counted."""
    ends = (np.linspace(0, 1, TRAINING_STEPS + 1) ** 1.5 * TRAINING_SHARE * points).astype(int)
    return [*(int(size) for size in np.diff(ends) if size), points - int(ends[-1])]


def _channel(
    bodies: int, last: int, leader: int | None, flip: int, random: np.random.Generator
) -> NDArray[np.float64]:
    """chances[variable, option], tilted at random so that channels of one kind learn different regions."""
    chances, places = np.zeros((2 * bodies + 1, OPTIONS)), np.linspace(-1, 1, BINS)
    hardness, boost = random.normal(0, 1, 2)
    free = [i for i in range(bodies) if i not in (last, leader)]
    for i in range(bodies):
        chances[2 * i, :BINS] = np.exp(hardness * places) * (i in free)
        rapidities = np.exp((boost + random.normal(0, 0.5)) * places - places**2)
        chances[2 * i + 1, :BINS] = rapidities / rapidities.sum() * (i in free or leader is None)
    for j, i in itertools.combinations(free, 2):
        chances[2 * i + 1, at.NEAR + j] = 0.15
    if leader is None:
        chances[2 * last, at.RECOILS] = 1
    else:
        chances[2 * last, at.RECOILS + 2 * leader + flip] = 1
        chances[2 * leader, (at.PLUS_BINS if flip else at.MINUS_BINS) :][:BINS] = 1
        chances[[2 * last + 1, 2 * leader + 1], at.FIXED] = 1
    chances[-1, :BINS] = 1
    return chances / chances.sum(1, keepdims=True)


def _smoothed(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Along each run of bins in table[variable, option, channel]."""
    runs = table.reshape(len(table), -1, BINS, table.shape[-1]).copy()
    padded = np.pad(runs[:, :-1], ((0, 0), (0, 0), (1, 1), (0, 0)), "edge")
    runs[:, :-1] += (padded[:, :, :-2] + padded[:, :, 2:]) * 0.5  # more would make zigzags grow
    return runs.reshape(table.shape)


def _floored(chances: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    """An option that is starved gives a huge weight when at last it is hit."""
    is_open = chances > 0
    even = chances.sum(axis, keepdims=True) / is_open.sum(axis, keepdims=True)
    return np.maximum(chances, FLOOR * even * is_open)


def _reached(chances: NDArray[np.float64]) -> NDArray[np.float64]:
    sums = np.cumsum(chances, -1)
    return np.insert(sums / sums[..., -1:], 0, 0, -1).ravel()


class Channels:
    """`tables` and `reached` are what the compiled stages read: probabilities, and their running sums."""

    def __init__(
        self, bodies: int, protons: bool, points: int, random: np.random.Generator
    ) -> None:
        kinds: list[tuple[int, int | None, int]] = [(last, None, 0) for last in range(bodies)]
        if not protons:
            pairs = itertools.permutations(range(bodies), 2)
            kinds = [(last, leader, flip) for last, leader in pairs for flip in range(2)]
        kinds *= max(1, int(min(points / POINTS_PER_CHANNEL, MOST_CHANNELS) / len(kinds)))
        chances = np.stack([_channel(bodies, *kind, random) for kind in kinds], -1)
        self._set(np.ones(len(kinds)), chances)

    def _set(self, shares: NDArray[np.float64], chances: NDArray[np.float64]) -> None:
        self.shares, self.chances = shares / shares.sum(), chances / chances.sum(1, keepdims=True)
        self.tables = np.concatenate([self.shares, self.chances.ravel()])
        by_channel = self.chances.transpose(2, 0, 1)
        self.reached = np.concatenate([_reached(self.shares), _reached(by_channel)])
        self.sums, self._total, self._squares = np.zeros(self.chances.shape), 0.0, 0.0

    def credits(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """What the stage `accumulate` is to add to `sums` for each point."""
        rank = max(0, len(weights) - 1 - min(CAPPED_POINTS, len(weights) // 4))
        credits = np.minimum(weights, np.partition(weights, rank)[rank]) ** 2
        self._total, self._squares = self._total + credits.sum(), self._squares + credits @ credits
        return credits

    def learn(self) -> None:
        if not self._squares > 0:
            return
        # In effective points, so that a bin moves only as far as the evidence in it goes.
        earned = self.sums * self.chances * (self._total / self._squares)
        by_channel = earned[0].sum(0)
        gain = (_smoothed(earned) + PRIOR_POINTS) / (
            _smoothed(self.chances * by_channel) + PRIOR_POINTS
        )
        channel_gain = (by_channel + PRIOR_POINTS) / (self.shares * by_channel.sum() + PRIOR_POINTS)
        self._set(
            _floored(self.shares * channel_gain**0.5, 0), _floored(self.chances * gain**0.5, 1)
        )
