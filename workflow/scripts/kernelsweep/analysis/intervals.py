"""Bounds on the centre of paired differences that hold at every round at once.

So a group may stop at any round, or go on later, at no cost in error rate. Two bounds share that rate:

- A gambler bets, round by round, that the next difference lies above a given centre. If the differences
  are symmetric about it the game is fair, and the wealth ever grows 1/alpha-fold with a chance of at most
  alpha (Ville's inequality). That needs no other assumption, but a round can at most double the wealth.
- Student's bound uses the magnitudes, so it can decide in five rounds. It assumes normal noise.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FEWEST_ROUNDS = 5
LEAST_SPREAD = 0.01  # a few rounds can agree by chance, so Student's bound assumes this much noise
_STUDENTS_SHARE = 0.1
# A difference beyond a bet's scale counts only by its sign, so the first scale suits heavy tails, and
# the one near the noise suits normal noise. Each scale is played with each stake.
_PLAIN = list(product([1e-5, 0.004, 0.02, 0.1, 0.5], [0.1, 0.3, 0.6, 0.95]))
_CAUTIOUS = list(product([1e-5, 0.004, 0.012], [0.25, 0.5, 0.95]))  # these bet less on a slow round
_SCALES, _STAKES = np.array(_PLAIN + _CAUTIOUS).T[:, :, None]
_IS_CAUTIOUS = np.arange(len(_SCALES)) >= len(_PLAIN)
_WEALTH = np.where(_IS_CAUTIOUS, 0.6 / len(_CAUTIOUS), 0.4 / len(_PLAIN))  # that each starts with
_DISTURBED = 0.15  # a sum of logarithms this far above the best so far halves a cautious stake


def stakes_for(slowness: Floats) -> Floats:
    """For each bet and round. If the two sides together were slow, other work hid their difference.

    That sum says nothing of which side was ahead, so the game stays fair.
    """
    excess = slowness - np.minimum.accumulate(slowness)
    return _STAKES / (1 + _IS_CAUTIOUS[:, None] * (excess / _DISTURBED) ** 2)


def _needed_log_wealth(alpha: float) -> float:
    return -math.log(alpha * (1 - _STUDENTS_SHARE))


def _log_wealth(differences: Floats, stakes: Floats, centre: float) -> float:
    """It falls as the centre rises."""
    outcomes = np.minimum(np.maximum((differences - centre) / _SCALES, -1), 1)
    each = np.log1p(stakes * outcomes).sum(axis=-1)
    most = each.max()
    return float(most) + math.log(np.exp(each - most) @ _WEALTH)


def _betting_bound(differences: Floats, stakes: Floats, alpha: float) -> float:
    """The highest centre that the wealth rules out."""
    needed, top = _needed_log_wealth(alpha), float(differences.max())
    low, high, middle = float(differences.min() - _SCALES.max()), top, median(differences)
    if _log_wealth(differences, stakes, low) < needed:
        return -math.inf
    while high - low > 1e-3 * abs(middle - low) + 1e-9:
        centre = (low + high) / 2
        low, high = (
            (centre, high) if _log_wealth(differences, stakes, centre) >= needed else (low, centre)
        )
    return low


def _students_bound(differences: Floats, alpha: float) -> float:
    freedom, look = len(differences) - 1, len(differences) - FEWEST_ROUNDS + 1
    share = alpha * _STUDENTS_SHARE / (look * (look + 1))  # over all looks, these add up to 1
    # Student's tail beyond t is below (1 + t^2 / freedom)^(-freedom / 2) / 2.
    t = math.sqrt(freedom * ((2 * share) ** (-2 / freedom) - 1))
    spread = max(float(differences.std(ddof=1)), LEAST_SPREAD)
    return float(differences.mean()) - t * spread / math.sqrt(len(differences))


def median(values: Floats) -> float:
    """Without the overhead of numpy's, since most groups have few values."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def lower_bound(differences: Floats, stakes: Floats, alpha: float) -> float:
    """The chance that it lies above the true centre, at any number of rounds, is at most alpha."""
    if len(differences) < FEWEST_ROUNDS:
        return -math.inf
    return max(_betting_bound(differences, stakes, alpha), _students_bound(differences, alpha))


def rounds_to_reach(differences: Floats, distance: float, alpha: float) -> float:
    """Roughly how many rounds bring the bound within this distance of the centre."""
    spread = 1.48 * median(np.abs(differences - median(differences)))  # as a standard deviation
    evidence = _needed_log_wealth(alpha) + 2  # splitting the wealth costs about this much
    return evidence * (1 / math.log(2) + 2 * (spread / distance) ** 2)
