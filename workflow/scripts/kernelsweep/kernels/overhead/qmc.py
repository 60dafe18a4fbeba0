"""A quantum Monte Carlo proxy with miniQMC's three regions.

Orbitals are tricubic B-splines on a periodic grid. A walker holds its electrons' positions and the
inverse of their Slater matrix. Moving one electron replaces one row, so a dot product gives the
ratio of the determinants, and Sherman and Morrison's formula gives the new inverse.
"""

import math
from typing import Any

import numba
from numba import float64, int64, uint64

from kernelsweep.backends.compile_numba import array_at, helper
from kernelsweep.kernels.overhead.layout import COLUMN, GRID, ORBITALS, ROW, ROWS, STATE, X
from kernelsweep.kernels.overhead.layout import ELECTRONS as N
from kernelsweep.kernels.overhead.probe import begin, fork, join, parallel, take

STEP = 0.08  # of the box


@helper
def uniform(number: int) -> float:
    """A hash of the number, so that results do not depend on which thread does what."""
    z = uint64(number) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    return ((z ^ z >> uint64(27)) * uint64(0x94D049BB133111EB) >> uint64(11)) * 2.0**-53


@helper
def basis(position: float) -> tuple[int, tuple[float, float, float, float]]:
    t = position * GRID - int(position * GRID)
    return int(position * GRID), (
        (1 - t) ** 3 / 6,
        (3 * t**3 - 6 * t * t + 4) / 6,
        (3 * (t + t * t - t**3) + 1) / 6,
        t**3 / 6,
    )


@helper
def evaluate(table: Any, x: float, y: float, z: float, orbitals: Any) -> None:
    (ix, wx), (iy, wy), (iz, wz) = basis(x), basis(y), basis(z)
    for orbital in range(N):
        orbitals[orbital] = 0
    for i in range(4):
        for j in range(4):
            for k in range(4):
                weight, row = (
                    wx[i] * wy[j] * wz[k],
                    table[(ix + i) % GRID, (iy + j) % GRID, (iz + k) % GRID],
                )
                for orbital in range(N):
                    orbitals[orbital] += weight * row[orbital]


@helper
def dot(a: Any, b: Any) -> float:
    total = 0.0
    for orbital in range(N):
        total += a[orbital] * b[orbital]
    return total


@helper
def replace_row(walker: Any, electron: int, ratio: float) -> None:
    for orbital in range(N):
        walker[COLUMN, orbital] = walker[electron, orbital] / ratio
    for other in range(N):
        factor = dot(walker[ORBITALS], walker[other]) - (other == electron)
        for orbital in range(N):
            walker[other, orbital] -= factor * walker[COLUMN, orbital]
    walker[STATE, 0] += math.log(abs(ratio))


@helper
def move(table: Any, walker: Any, number: int, is_first: bool) -> None:
    """Offer each electron a step. At first, put each anywhere, in a row of the unit matrix."""
    for electron in range(N):
        for _attempt in range(1000 if is_first else 1):
            walker[STATE, 1] += 1
            drawn = 4 * ((number << 32) + int(walker[STATE, 1]))
            step = 1.0 if is_first else STEP
            x = (walker[X, electron] + 1 + step * (uniform(drawn) - 0.5)) % 1
            y = (walker[X + 1, electron] + 1 + step * (uniform(drawn + 1) - 0.5)) % 1
            z = (walker[X + 2, electron] + 1 + step * (uniform(drawn + 2) - 0.5)) % 1
            evaluate(table, x, y, z, walker[ORBITALS])
            ratio = dot(walker[ORBITALS], walker[electron])
            if ratio * ratio > (0.01 if is_first else uniform(drawn + 3)):
                replace_row(walker, electron, ratio)
                walker[X, electron], walker[X + 1, electron], walker[X + 2, electron] = x, y, z
                break


@helper
def fill_planes(team: Any, thread: int, table: Any) -> None:
    begin(team, thread, GRID)
    plane = take(team, thread, GRID)
    while plane >= 0:
        for j in range(GRID):
            for k in range(GRID):
                first = ((plane * GRID + j) * GRID + k) * N
                for orbital in range(N):
                    table[plane, j, k, orbital] = 2 * uniform(-1 - first - orbital) - 1
        plane = take(team, thread, GRID)


@helper
def advance(team: Any, thread: int, table: Any, walkers: Any, is_first: bool) -> None:
    begin(team, thread, len(walkers))
    number = take(team, thread, len(walkers))
    while number >= 0:
        if is_first:
            for row in range(ROWS):
                for orbital in range(N):
                    walkers[number, row, orbital] = row == orbital
        move(table, walkers[number], number, is_first)
        number = take(team, thread, len(walkers))


@parallel
def spline_table(team: Any, table: Any) -> None:
    for thread in numba.prange(len(team) - 1):
        fill_planes(team, int64(thread), table)


@parallel
def initialise_walkers(team: Any, table: Any, walkers: Any) -> None:
    for thread in numba.prange(len(team) - 1):
        advance(team, int64(thread), table, walkers, True)


@parallel
def move_walkers(team: Any, table: Any, walkers: Any) -> None:
    for thread in numba.prange(len(team) - 1):
        advance(team, int64(thread), table, walkers, False)


def qmc(team_at: int, threads: int, instances: int, walker_count: int, data_at: int) -> None:
    team, table = (
        array_at(team_at, (threads + 1, ROW), int64),
        array_at(data_at, (GRID, GRID, GRID, N), float64),
    )
    walkers = array_at(data_at + 8 * table.size, (walker_count, ROWS, N), float64)
    fork(team)
    spline_table(team, table)
    join(team, 0)
    fork(team)
    initialise_walkers(team, table, walkers)
    join(team, 1)
    for _ in range(instances):
        fork(team)
        move_walkers(team, table, walkers)
        join(team, 2)
