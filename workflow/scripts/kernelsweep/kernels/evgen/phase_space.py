"""Random numbers to momenta: the sampling grid, the mappings and the cuts.

Particles are drawn by transverse momentum, rapidity and azimuth, in which the cuts and the
singularities along the beams are simple. With protons the last one balances the others and the
beams follow from the sum; with partons the last two share what is left. A lepton pair is drawn as
one particle, with a mass that follows the Z peak, and then decays.
"""

import math
from typing import Any

from numba import float64, int64

from kernelsweep.backends.compile_numba import array_at, helper
from kernelsweep.kernels.evgen import layout as at
from kernelsweep.kernels.evgen.layout import BINS, JET, KINDS, LEPTON, TOP, Z_MASS2
from kernelsweep.kernels.me.physics.standard_model import TOP_MASS, Z_MASS, Z_WIDTH

ON_PEAK = 0.75  # the share of pair masses drawn from the Breit-Wigner; the rest follow 1 / m^2
PICOBARN = 0.3893793721e9  # per GeV^-2
_Z_DAMPING = Z_MASS * Z_WIDTH


@helper
def pair_mass2(u: float, lowest: float, highest: float) -> tuple[float, float]:
    """The squared mass, and the inverse of its density."""
    first, last = (
        math.atan((lowest - Z_MASS2) / _Z_DAMPING),
        math.atan((highest - Z_MASS2) / _Z_DAMPING),
    )
    span = math.log(highest / lowest)
    if u < ON_PEAK:
        mass2 = Z_MASS2 + _Z_DAMPING * math.tan(first + (last - first) * u / ON_PEAK)
    else:
        mass2 = lowest * math.exp(span * (u - ON_PEAK) / (1 - ON_PEAK))
    peak = _Z_DAMPING / ((mass2 - Z_MASS2) ** 2 + _Z_DAMPING**2) / (last - first)
    return mass2, 1 / (ON_PEAK * peak + (1 - ON_PEAK) / (mass2 * span))


@helper
def place(
    p: Any, px: float, py: float, mass2: float, u: float, sqrt_s: float, eta_max: float
) -> float:
    """Draw the rapidity, and return the width of its range."""
    transverse = math.sqrt(px * px + py * py + mass2)
    limit = min(math.log(sqrt_s / transverse), eta_max)
    boost = math.exp(limit * (2 * u - 1))
    p[0], p[1], p[2], p[3] = (
        transverse * (boost + 1 / boost) / 2,
        px,
        py,
        transverse * (boost - 1 / boost) / 2,
    )
    return max(0.0, 2 * limit)


@helper
def decay(
    parent: Any, a: Any, b: Any, mass2_a: float, mass2_b: float, cos: float, phi: float
) -> float:
    """Returns two-body phase space per unit of cos, with phi integrated. `parent` may be `b`."""
    energy, px, py, pz = parent[0], parent[1], parent[2], parent[3]
    mass2 = energy * energy - px * px - py * py - pz * pz
    if energy <= 0 or mass2 <= (math.sqrt(mass2_a) + math.sqrt(mass2_b)) ** 2:
        return 0.0
    mass = math.sqrt(mass2)
    rest_energy = (mass2 + mass2_a - mass2_b) / (2 * mass)
    size = math.sqrt(max(0.0, rest_energy * rest_energy - mass2_a))
    across = size * math.sqrt(max(0.0, 1 - cos * cos))
    x, y, z = across * math.cos(phi), across * math.sin(phi), size * cos
    a[0] = (energy * rest_energy + px * x + py * y + pz * z) / mass
    push = (a[0] + rest_energy) / (energy + mass)
    a[1], a[2], a[3] = x + push * px, y + push * py, z + push * pz
    b[0], b[1], b[2], b[3] = energy - a[0], px - a[1], py - a[2], pz - a[3]
    return size / (8 * math.pi * mass)


@helper
def momenta_of(u: Any, setup: Any, p: Any) -> float:
    """Fill p[particle] and return the weight, flux included; 0 if the point is not physical."""
    sqrt_s, protons, count = setup[at.SQRT_S], setup[at.PROTONS] > 0, len(p)
    kinds = setup[KINDS:]
    has_pair = kinds[0] == LEPTON and kinds[1] == LEPTON and (protons or count > 4)
    weight, used, last, last_mass2 = 1.0, 0, 2, TOP_MASS**2 * (kinds[0] == TOP)
    if has_pair:  # which stands in the second lepton's place until it decays
        lowest = max(setup[at.PAIR_MASS] ** 2, 1.0)
        if lowest >= sqrt_s**2:
            return 0.0
        last_mass2, weight = pair_mass2(u[0], lowest, sqrt_s**2)
        weight, used, last = weight / (2 * math.pi), 1, 3
    left = p[last]
    left[0], left[1], left[2], left[3] = sqrt_s, 0, 0, 0
    for i in range(last + (1 if protons else 2), count):
        kind = kinds[i - 2]
        mass2 = TOP_MASS**2 * (kind == TOP)
        cut = 0.0 if kind == TOP else setup[at.JET_PT if kind == JET else at.LEPTON_PT]
        eta_max = math.inf if kind == TOP else setup[at.JET_ETA if kind == JET else at.LEPTON_ETA]
        # pT + offset is drawn from its inverse square.
        offset = TOP_MASS if kind == TOP else cut
        first, span = 1 / (cut + offset), 1 / (cut + offset) - 1 / (sqrt_s / 2 + offset)
        shifted = 1 / (first - span * u[used])
        pt, phi = shifted - offset, 2 * math.pi * u[used + 1]
        weight *= max(span, 0.0) * shifted * shifted * pt / (8 * math.pi**2)
        weight *= place(
            p[i], pt * math.cos(phi), pt * math.sin(phi), mass2, u[used + 2], sqrt_s, eta_max
        )
        used += 3
        for axis in range(4):
            left[axis] -= p[i, axis]
    if protons:
        weight *= (
            2
            * math.pi
            / sqrt_s**2
            * place(left, left[1], left[2], last_mass2, u[used], sqrt_s, math.inf)
        )
        used += 1
    else:
        # Through the rapidity in their own frame, which flattens the peaks along the beams.
        limit = math.log(sqrt_s)
        cos = math.tanh(limit * (2 * u[used] - 1))
        other_mass2 = TOP_MASS**2 * (kinds[last - 1] == TOP)
        weight *= decay(
            left, p[last + 1], left, other_mass2, last_mass2, cos, 2 * math.pi * u[used + 1]
        )
        weight *= 2 * limit * (1 - cos * cos)
        used += 2
    if has_pair and weight > 0:
        weight *= 2 * decay(p[3], p[2], p[3], 0.0, 0.0, 2 * u[used] - 1, 2 * math.pi * u[used + 1])
    forward = backward = sqrt_s / 2
    if protons:
        forward = backward = 0.0
        for i in range(2, count):
            forward, backward = (
                forward + (p[i, 0] + p[i, 3]) / 2,
                backward + (p[i, 0] - p[i, 3]) / 2,
            )
    p[0, 0], p[0, 1], p[0, 2], p[0, 3] = forward, 0, 0, forward
    p[1, 0], p[1, 1], p[1, 2], p[1, 3] = backward, 0, 0, -backward
    return (
        weight * PICOBARN / (8 * forward * backward)
        if weight > 0 and max(forward, backward) <= sqrt_s / 2
        else 0.0
    )


@helper
def passes_cuts(p: Any, setup: Any, etas: Any) -> bool:
    kinds = setup[KINDS:]
    for i in range(2, len(p)):
        if kinds[i - 2] == TOP:
            continue
        is_jet = kinds[i - 2] == JET
        pt = math.sqrt(p[i, 1] ** 2 + p[i, 2] ** 2)
        if not pt > setup[at.JET_PT if is_jet else at.LEPTON_PT]:
            return False
        etas[i] = math.copysign(math.log((p[i, 0] + abs(p[i, 3])) / pt), p[i, 3])
        if abs(etas[i]) > setup[at.JET_ETA if is_jet else at.LEPTON_ETA]:
            return False
        for j in range(2, i):
            room2 = setup[at.DELTA_R] ** 2 - (etas[i] - etas[j]) ** 2
            if kinds[j - 2] != TOP and room2 > 0:
                along = (p[i, 1] * p[j, 1] + p[i, 2] * p[j, 2]) / (
                    pt * math.sqrt(p[j, 1] ** 2 + p[j, 2] ** 2)
                )
                if along > math.cos(min(math.sqrt(room2), math.pi)):
                    return False
    if kinds[0] == LEPTON and kinds[1] == LEPTON:
        mass2 = 2 * (p[2, 0] * p[3, 0] - p[2, 1] * p[3, 1] - p[2, 2] * p[3, 2] - p[2, 3] * p[3, 3])
        return mass2 >= setup[at.PAIR_MASS] ** 2
    return True


def phase_space(
    setup_at: int,
    edges_at: int,
    random_at: int,
    count: int,
    momenta_at: int,
    weights_at: int,
    bins_at: int,
    accepted_at: int,
) -> None:
    """Keep the points that pass the cuts, with their weights and their bins of the grid."""
    head = array_at(setup_at, KINDS, float64)
    particles, dimensions = int(head[at.PARTICLES]), int(head[at.DIMENSIONS])
    setup = array_at(setup_at, KINDS + particles - 2, float64)
    edges = array_at(edges_at, (dimensions, BINS + 1), float64)
    random = array_at(random_at, (count, dimensions), float64)
    momenta, weights = (
        array_at(momenta_at, (count, particles, 4), float64),
        array_at(weights_at, count, float64),
    )
    bins, result = array_at(bins_at, (count, dimensions), int64), array_at(accepted_at, 1, int64)
    etas = array_at(accepted_at + 8, particles, float64)  # scratch space
    accepted = 0
    for point in range(count):
        u, weight = random[point], 1.0
        for d in range(dimensions):
            index = bins[accepted, d] = int(u[d] * BINS)
            width = edges[d, index + 1] - edges[d, index]
            u[d], weight = edges[d, index] + (u[d] * BINS - index) * width, weight * width * BINS
        weights[accepted] = weight * momenta_of(u, setup, momenta[accepted])
        if weights[accepted] > 0 and passes_cuts(momenta[accepted], setup, etas):
            accepted += 1
    result[0] = accepted
