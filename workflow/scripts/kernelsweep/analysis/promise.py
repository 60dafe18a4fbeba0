"""Which untried cells of a search look most promising, judged by the cells that are like them.

A Gaussian process over the axes, with the bound of Srinivas et al. (2010) as the promise.
"""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from kernelsweep.analysis.intervals import Floats
from kernelsweep.model.recipe import Cell

ALIKE = 0.7  # the correlation of two cells that are neighbours on one axis; others have its square
NOISE = 0.05  # as a share of the variance
DARING = 1.0  # in standard deviations
RANDOM_EVERY = 6
MOST_KNOWN, MOST_WEIGHED = 400, 1500  # cells, as the time grows with their cube


def _places(cells: Sequence[Cell]) -> Floats:
    """[cell, axis]. Numbers have neighbours, and words do not."""
    columns = []
    for axis in cells[0]:
        values = list(dict.fromkeys(str(cell[axis]) for cell in cells))
        try:
            places = {value: place for place, value in enumerate(sorted(values, key=float))}
        except ValueError:
            places = {value: 2 * place for place, value in enumerate(values)}
        columns.append([places[str(cell[axis])] for cell in cells])
    return np.array(columns, float).T


def _correlation(a: Floats, b: Floats) -> Floats:
    steps = sum(np.minimum(np.abs(x[:, None] - y), 2) for x, y in zip(a.T, b.T, strict=True))
    return np.power(ALIKE, steps)


def most_promising(
    cells: Sequence[Cell], levels: Mapping[int, float], waiting: Sequence[int], count: int
) -> list[int]:
    """`levels` are logarithms, lowest first. With none, the choice is the first cell and random ones."""
    at_random = random.Random(len(waiting)).sample(waiting, len(waiting))
    if len(levels) < 2 or len(waiting) <= count:
        return list(dict.fromkeys([*waiting[:1], *at_random]))[:count]
    known, weighed, places = list(levels)[:MOST_KNOWN], at_random[:MOST_WEIGHED], _places(cells)
    values = np.array([levels[index] for index in known])
    # How bad the bad cells are says little about where the good ones lie.
    values = np.minimum(values, np.quantile(values[np.isfinite(values)], 0.75))
    values = (values - values.mean()) / (values.std() or 1)
    root = np.linalg.cholesky(
        _correlation(places[known], places[known]) + NOISE * np.eye(len(known))
    )
    explained = np.linalg.solve(root, _correlation(places[known], places[weighed]))
    expected, variance = np.linalg.solve(root, values) @ explained, 1 - np.square(explained).sum(0)
    chosen = []
    for turn in range(1, min(count, len(weighed)) + 1):
        bounds = expected - DARING * np.sqrt(np.maximum(variance, 0))
        pick = int(np.argmin(bounds) if turn % RANDOM_EVERY else np.argmax(np.isfinite(bounds)))
        chosen.append(weighed[pick])
        # Its sample will also tell of the cells near it, so the next pick lies elsewhere.
        shared = _correlation(places[[weighed[pick]]], places[weighed])[0]
        shared = (shared - explained[:, pick] @ explained) / np.sqrt(variance[pick] + NOISE)
        explained, variance = np.vstack([explained, shared]), variance - np.square(shared)
        expected[pick] = np.inf
    return chosen
