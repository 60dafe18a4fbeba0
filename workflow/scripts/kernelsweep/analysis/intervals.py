"""The Hodges-Lehmann estimate of a shift, and its signed-rank interval."""

import functools

import numpy as np
from numpy.typing import NDArray


@functools.cache
def _excluded(count: int, alpha: float) -> int:
    """How many Walsh averages lie at or beyond each end of the interval; 0 if it has no ends.

    From the exact distribution of the signed-rank statistic, which scipy does not publish.
    """
    chance = np.zeros(count * (count + 1) // 2 + 1)
    chance[0] = 1
    for rank in range(1, count + 1):
        chance[rank:] += chance[:-rank].copy()
        chance /= 2
    return int(np.searchsorted(np.cumsum(chance), alpha / 2 * (1 + 1e-9), side="right"))


def _walsh_averages(differences: NDArray[np.float64]) -> NDArray[np.float64]:
    first, second = np.triu_indices(len(differences))
    return np.sort(differences[first] + differences[second]) / 2


def estimate(differences: NDArray[np.float64]) -> float:
    return float(np.median(_walsh_averages(differences)))


def interval(differences: NDArray[np.float64], alpha: float) -> tuple[float, float]:
    """Every shift that the two-sided signed-rank test does not reject at level alpha."""
    excluded = _excluded(len(differences), alpha)
    if not excluded:
        return -np.inf, np.inf
    averages = _walsh_averages(differences)
    return float(averages[excluded - 1]), float(averages[-excluded])
