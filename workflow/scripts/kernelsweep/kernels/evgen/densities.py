"""Parton densities, interpolated as LHAPDF does: cubic in log x and log Q^2, frozen outside the grid."""

import math
from typing import Any

from numba import float64, int64

from kernelsweep.backends.compile_numba import array_at, helper
from kernelsweep.kernels.evgen.layout import FLAVOURS


@helper
def knot_weights(knots: Any, value: float, weights: Any) -> int:
    """The weights of four knots from the returned one on. A repeated knot is the edge of a subgrid."""
    value = min(max(value, knots[1]), knots[len(knots) - 2])
    low, high = 1, len(knots) - 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if knots[middle] <= value else (low, middle)
    width = knots[high] - knots[low]
    t = (value - knots[low]) / width
    weights[0], weights[1], weights[2], weights[3] = (
        0,
        (1 + 2 * t) * (1 - t) ** 2,
        t * t * (3 - 2 * t),
        0,
    )
    # Hermite's slope at each end is the mean of the differences on its two sides, where it has both.
    for end, outer, share in (
        (1, knots[low] - knots[low - 1], t * (1 - t) ** 2),
        (2, knots[high + 1] - knots[high], t * t * (t - 1)),
    ):
        inner = share / 2 if outer > 0 else share
        weights[2] += inner
        weights[1] -= inner
        if outer > 0:
            weights[2 * end - 1] += inner * width / outer
            weights[2 * end - 2] -= inner * width / outer
    return low - 1


def densities(
    grid_at: int,
    fractions_at: int,
    scales_at: int,
    count: int,
    channels_at: int,
    channel_count: int,
    out_at: int,
    scratch_at: int,
) -> None:
    """out[event, channel] = f(x1) f(x2). The grid is laid out as grid_file.py writes it."""
    sizes = array_at(grid_at, 2, float64)
    xs, qs = int(sizes[0]), int(sizes[1])
    log_x, log_q2 = (
        array_at(grid_at + 16, xs, float64),
        array_at(grid_at + 8 * (2 + xs), qs, float64),
    )
    values = array_at(grid_at + 8 * (2 + xs + qs), (xs, qs, FLAVOURS), float64)
    fractions, scales = (
        array_at(fractions_at, (count, 2), float64),
        array_at(scales_at, count, float64),
    )
    channels, out = (
        array_at(channels_at, (channel_count, 2), int64),
        array_at(out_at, (count, channel_count), float64),
    )
    along_x, along_q = array_at(scratch_at, 4, float64), array_at(scratch_at + 32, 4, float64)
    found = array_at(scratch_at + 64, (2, FLAVOURS), float64)
    for event in range(count):
        first_q = knot_weights(log_q2, math.log(scales[event]), along_q)
        for beam in range(2):
            first_x = knot_weights(log_x, math.log(fractions[event, beam]), along_x)
            for flavour in range(FLAVOURS):
                found[beam, flavour] = 0
            for i in range(4):
                for j in range(4):
                    weight = along_x[i] * along_q[j] / fractions[event, beam]
                    for flavour in range(FLAVOURS):
                        found[beam, flavour] += weight * values[first_x + i, first_q + j, flavour]
        for channel in range(channel_count):
            out[event, channel] = max(0.0, found[0, channels[channel, 0]]) * max(
                0.0, found[1, channels[channel, 1]]
            )
