import numba
import numpy as np


def arguments(n, rng):
    return rng.random((n, n)), np.zeros((n, n))


def counts(n):
    return {"bytes": 16 * n * n, "operations": 4 * n * n}


def slices(a, out):
    out[1:-1, 1:-1] = (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) / 4


@numba.njit(parallel=True)
def loops(a, out):
    for i in numba.prange(1, len(a) - 1):
        for j in range(1, len(a) - 1):
            out[i, j] = (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) / 4
