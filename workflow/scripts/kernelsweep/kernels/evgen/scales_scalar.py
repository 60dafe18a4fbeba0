"""Each event's scales by kT clustering, one event at a time and with branches.

A row of results is the hard scale squared, alpha_s there, and each clustering's scale squared.
scales_vector.py computes the same.
"""

import math
from typing import Any

from numba import float64

from kernelsweep.backends.compile_numba import array_at, helper
from kernelsweep.kernels.evgen import layout as at
from kernelsweep.kernels.evgen.layout import (
    BETA_0,
    JET,
    JET_RADIUS2,
    KINDS,
    LOWEST_SCALE2,
    TOP,
    Z_MASS2,
)


@helper
def running_alpha_s(at_z: float, scale2: float) -> float:
    return at_z / (1 + at_z * BETA_0 * math.log(max(scale2, LOWEST_SCALE2) / Z_MASS2))


@helper
def cluster_once(jets: Any, count: int) -> float:
    """Merge the closest two jets, or one into a beam. Those left keep their order."""
    least, kept, gone = math.inf, -1, 0
    for j in range(count):
        pt2_j = jets[j, 1] ** 2 + jets[j, 2] ** 2
        if pt2_j < least:
            least, kept, gone = pt2_j, -1, j
        for i in range(j):
            pt2_i = jets[i, 1] ** 2 + jets[i, 2] ** 2
            product = (
                jets[i, 0] * jets[j, 0]
                - jets[i, 1] * jets[j, 1]
                - jets[i, 2] * jets[j, 2]
                - jets[i, 3] * jets[j, 3]
            )
            # min(pT^2) times 2 (cosh dy - cos dphi), which is dR^2 for close jets
            distance = min(pt2_i, pt2_j) * 2 / JET_RADIUS2 * product / math.sqrt(pt2_i * pt2_j)
            if distance < least:
                least, kept, gone = distance, i, j
    for axis in range(4):
        if kept >= 0:
            jets[kept, axis] += jets[gone, axis]
        for j in range(gone, count - 1):
            jets[j, axis] = jets[j + 1, axis]
    return least


def scales(
    setup_at: int, momenta_at: int, count: int, steps: int, out_at: int, scratch_at: int
) -> None:
    head = array_at(setup_at, KINDS, float64)
    particles = int(head[at.PARTICLES])
    kinds = array_at(setup_at + 8 * KINDS, particles - 2, float64)
    momenta, out = (
        array_at(momenta_at, (count, particles, 4), float64),
        array_at(out_at, (count, 2 + steps), float64),
    )
    jets = array_at(scratch_at, (particles, 4), float64)
    for event in range(count):
        p, left = momenta[event], 0
        tops, top_masses2, energy, along = 0, 0.0, 0.0, 0.0
        for i in range(2, particles):
            if kinds[i - 2] == JET:
                for axis in range(4):
                    jets[left, axis] = p[i, axis]
                left += 1
            elif kinds[i - 2] == TOP:
                tops, top_masses2 = tops + 1, top_masses2 + p[i, 0] ** 2 - p[i, 3] ** 2
            else:
                energy, along = energy + p[i, 0], along + p[i, 3]
        for step in range(steps):
            out[event, 2 + step] = cluster_once(jets, left - step)
        # The hard scale is a transverse mass: of the tops, else the leptons, else the last two jets.
        if tops:
            hard = top_masses2 / tops
        elif energy:
            hard = energy**2 - along**2
        else:
            hard = (jets[0, 1] ** 2 + jets[0, 2] ** 2 + jets[1, 1] ** 2 + jets[1, 2] ** 2) / 2
        out[event, 0], out[event, 1] = hard, running_alpha_s(head[at.ALPHA_S], hard)


def reweight(setup_at: int, scales_at: int, count: int, steps: int, weights_at: int) -> None:
    """Move one power of alpha_s from the hard scale to each clustering's."""
    at_z = array_at(setup_at, KINDS, float64)[at.ALPHA_S]
    found, weights = (
        array_at(scales_at, (count, 2 + steps), float64),
        array_at(weights_at, count, float64),
    )
    for event in range(count):
        for step in range(steps):
            weights[event] *= running_alpha_s(at_z, found[event, 2 + step]) / found[event, 1]
