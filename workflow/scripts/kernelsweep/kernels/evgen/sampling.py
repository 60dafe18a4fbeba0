"""The adaptive sampling grid (VEGAS: Lepage, J. Comput. Phys. 27 (1978) 192)."""

import numpy as np
from numpy.typing import NDArray

from kernelsweep.kernels.evgen.layout import BINS

# Each iteration's share of the points. The first ones only train the grid: their estimates are
# poor, and weighting them by their own errors would bias the result.
TRAINING = (0.03, 0.03, 0.04, 0.05, 0.05, 0.1)
PRODUCTION = (0.2, 0.25, 0.25)
_SETTLED_POINTS = 2000  # accepted ones; with fewer, an iteration moves the grid less


def iterations(points: int) -> list[tuple[int, bool]]:
    """For each iteration, its number of points, and whether they enter the result or only train the grid."""
    ends = np.round(np.cumsum([0, *TRAINING, *PRODUCTION]) * points).astype(int)
    return [(int(size), i >= len(TRAINING)) for i, size in enumerate(np.diff(ends)) if size]


def refined(
    edges: NDArray[np.float64], sums: NDArray[np.float64], accepted: int
) -> NDArray[np.float64]:
    """New bin edges, closer together where the squared weights were large."""
    if not sums.any():
        return edges
    padded = np.pad(sums, ((0, 0), (1, 1)), "edge")
    smooth = padded[:, :-2] + 2 * sums + padded[:, 2:]
    # No bin is starved, or a region that this iteration missed would never be visited again.
    share = np.clip(smooth / smooth.sum(1, keepdims=True), 1e-12, 0.999)
    importance = ((share - 1) / np.log(share)) ** (
        1.5 * min(1, np.sqrt(accepted / _SETTLED_POINTS))
    )
    reached = np.pad(np.cumsum(importance, axis=1), ((0, 0), (1, 0)))
    wanted = np.linspace(0, 1, BINS + 1)
    return np.array(
        [np.interp(wanted * row[-1], row, old) for row, old in zip(reached, edges, strict=True)]
    )
