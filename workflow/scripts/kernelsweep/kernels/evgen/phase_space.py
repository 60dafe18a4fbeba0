"""Random numbers to momenta, in one of many channels, weighted by the density of all of them.

Bodies are drawn in turn by transverse momentum, rapidity and azimuth, as in Chili (Bothmann et al.,
arXiv:2302.10449), or near an earlier body. A channel says who takes the recoil. With protons that is one body, and
the beams follow from the sum. With partons two share what is left, and the leader's momentum transfer is drawn.
Identical bodies are kept only in falling order of pT.
"""

import math
from typing import Any

from numba import float64, int64

from kernelsweep.backends.compile_numba import array_at, inlined
from kernelsweep.kernels.evgen import layout as at
from kernelsweep.kernels.evgen.kinematics import (
    FARTHEST2,
    light_cone_span,
    mass_range,
    near_range,
    pair_mass2,
    passes_cuts,
    pt_range,
    rapidity_limit,
    set_rapidity,
    set_transverse,
    split,
)
from kernelsweep.kernels.evgen.layout import (
    AZIMUTH,
    BINS,
    MASS2,
    MINUS,
    OPTIONS,
    PLUS,
    PT,
    PX,
    PY,
    RAPIDITY,
    STATE,
)
from kernelsweep.kernels.evgen.mixture import channel_densities, find_terms, setup_of, tables_of

PICOBARN = 0.3893793721e9  # per GeV^-2


@inlined
def choose(reached: Any, u: float) -> tuple[int, float]:
    """The option that `u` falls into, and the place in it. `reached` rises from 0 to 1."""
    low, width = 0, len(reached) - 1
    while width > 1:
        half = width // 2
        low, width = low + half * (reached[low + half] <= u), width - half
    return low, (u - reached[low]) / (reached[low + 1] - reached[low])


@inlined
def draw_direction(bodies: Any, i: int, reached: Any, u: Any, setup: Any, limits: Any) -> None:
    body, azimuth = bodies[i], math.pi * (2 * u[2] - 1)
    option, place = choose(reached, u[1])
    if option >= at.NEAR:
        other = bodies[option - at.NEAR]
        least, shift = near_range(body, other, setup)
        distance = math.sqrt(max(0.0, least * (FARTHEST2 / least) ** place - shift))
        rapidity = other[RAPIDITY] + distance * math.cos(azimuth)
        azimuth = other[AZIMUTH] + distance * math.sin(azimuth)
        azimuth -= 2 * math.pi * round(azimuth / (2 * math.pi))
    else:
        rapidity = rapidity_limit(body, limits, setup[at.SQRT_S]) * (
            2 * (option + place) / BINS - 1
        )
    body[AZIMUTH] = azimuth
    set_rapidity(body, rapidity)


@inlined
def is_ordered(bodies: Any, limits: Any) -> bool:
    """Among the bodies that have their pT. The others have NaN."""
    ordered = True
    for i in range(1, len(bodies)):
        ordered &= not (limits[i, at.FOLLOWS] and bodies[i, PT] > bodies[i - 1, PT])
    return ordered


@inlined
def draw_bodies(bodies: Any, left: Any, reached: Any, u: Any, setup: Any, limits: Any) -> bool:
    """reached[variable, option] is one channel's. The masses are set."""
    sqrt_s, leader, last, side, leading = setup[at.SQRT_S], 0, 0, MINUS, 0.0
    for i in range(len(bodies)):
        option, place = choose(reached[2 * i], u[3 * i])
        place, bodies[i, PT] = (option % BINS + place) / BINS, math.nan
        if option < at.MINUS_BINS:
            first, span = pt_range(limits[i], sqrt_s)
            bodies[i, PT] = 1 / (first - span * place) - limits[i, at.PT_OFFSET]
        elif option < at.RECOILS:
            leader, side = i, MINUS if option < at.PLUS_BINS else PLUS
            leading = sqrt_s * math.exp(-place * light_cone_span(bodies[i], limits[i], sqrt_s))
        else:
            last = i
    if not is_ordered(bodies, limits):
        return False
    left[PX], left[PY], left[PLUS], left[MINUS] = 0, 0, sqrt_s, sqrt_s
    for i in range(len(bodies)):
        body = bodies[i]
        if not math.isnan(body[PT]):
            draw_direction(bodies, i, reached[2 * i + 1], u[3 * i :], setup, limits[i])
            body[PX], body[PY] = (
                body[PT] * math.cos(body[AZIMUTH]),
                body[PT] * math.sin(body[AZIMUTH]),
            )
            for axis in range(4):
                left[axis] -= body[axis]
    if not setup[at.PROTONS]:
        azimuth = 2 * math.pi * u[3 * leader + 2]
        return split(left, bodies[leader], bodies[last], side, leading / left[side], azimuth)
    body = bodies[last]
    set_transverse(body, left[PX], left[PY])
    option, place = choose(reached[2 * last + 1], u[3 * last + 1])
    set_rapidity(
        body, rapidity_limit(body, limits[last], sqrt_s) * (2 * (option + place) / BINS - 1)
    )
    return body[PLUS] < left[PLUS] and body[MINUS] < left[MINUS]


@inlined
def write_momenta(particles: Any, p: Any) -> None:
    forward = backward = 0.0
    for i in range(len(particles)):
        plus, minus = particles[i, PLUS] / 2, particles[i, MINUS] / 2
        p[2 + i, 0], p[2 + i, 3] = plus + minus, plus - minus
        p[2 + i, 1], p[2 + i, 2] = particles[i, PX], particles[i, PY]
        forward, backward = forward + plus, backward + minus
    p[0, 0], p[0, 1], p[0, 2], p[0, 3] = forward, 0, 0, forward
    p[1, 0], p[1, 1], p[1, 2], p[1, 3] = backward, 0, 0, -backward


def phase_space(
    setup_at: int,
    tables_at: int,
    reached_at: int,
    random_at: int,
    count: int,
    momenta_at: int,
    weights_at: int,
    bodies_at: int,
    scratch_at: int,
) -> None:
    """Keep the points that pass the cuts, with their weights in pb, flux included. Their number starts the scratch."""
    setup, limits = setup_of(setup_at)
    outgoing, body_count = int(setup[at.PARTICLES]) - 2, len(limits)
    room = array_at(scratch_at + 8, (outgoing + 1, STATE), float64)
    particles, left = room[:outgoing], room[outgoing]
    terms, chances, shares, factors, own = tables_of(
        setup, tables_at, scratch_at + 8 + 8 * room.size
    )
    channel_reached = array_at(reached_at, len(shares) + 1, float64)
    reached = array_at(
        reached_at + 8 * len(channel_reached), (len(shares), len(factors), OPTIONS + 1), float64
    )
    random = array_at(random_at, (count, 3 * body_count + at.MORE_NUMBERS), float64)
    momenta = array_at(momenta_at, (count, outgoing + 2, 4), float64)
    weights = array_at(weights_at, count, float64)
    kept = array_at(bodies_at, (count, body_count, STATE), float64)

    pairs, accepted = outgoing - body_count, 0
    lowest, span, first, last = mass_range(setup)
    volume = (
        2 * (2 * math.pi) ** 4 / (16 * math.pi**3) ** setup[at.BODIES] * setup[at.ORDERS] * PICOBARN
    )
    volume /= setup[at.SQRT_S] ** 2 if setup[at.PROTONS] else 1
    volume /= 2 * math.pi * 8 * math.pi if pairs else 1  # of the mass and the decay
    for point in range(0 if pairs and span <= 0 else count):
        u, bodies, weight = random[point], kept[accepted], volume
        mass, share, turn, pick = u[-4], u[-3], u[-2], u[-1]
        channel = reached[choose(channel_reached, pick)[0]]
        for i in range(body_count):
            bodies[i, MASS2] = limits[i, at.FIXED_MASS2]
        option, place = choose(channel[2 * body_count], mass)
        mass = bodies[0, at.MASS_PLACE] = (option + place) / BINS
        if pairs:
            bodies[0, MASS2], width = pair_mass2(mass, lowest, span, first, last)
            weight *= width
        if not (
            draw_bodies(bodies, left, channel, u, setup, limits) and is_ordered(bodies, limits)
        ):
            continue
        for i in range(pairs, body_count):
            for field in range(STATE):
                particles[pairs + i, field] = bodies[i, field]
        if pairs:
            particles[0, MASS2] = particles[1, MASS2] = 0
            if not split(bodies[0], particles[0], particles[1], PLUS, share, 2 * math.pi * turn):
                continue
        if passes_cuts(particles, setup):
            p = momenta[accepted]
            write_momenta(particles, p)
            found = terms[: find_terms(bodies, setup, limits, terms)]
            density = channel_densities(found, chances, shares, factors, own)
            weights[accepted] = weight / density / (8 * p[0, 0] * p[1, 0])
            accepted += 1
    array_at(scratch_at, 1, int64)[0] = accepted
