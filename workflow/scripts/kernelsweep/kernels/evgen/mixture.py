"""The density of a point in every channel, and the credit that each option gets for it in training.

All channels bin the same physical variables. So a point is turned into terms once, each an option with the density
that it would give, and a channel's density is a product over the variables of sums of probability times term.
"""

import math
from typing import Any

from numba import float64

from kernelsweep.backends.compile_numba import array_at, inlined
from kernelsweep.kernels.evgen import layout as at
from kernelsweep.kernels.evgen.kinematics import (
    FARTHEST2,
    distance2,
    light_cone_span,
    near_range,
    pt_range,
    rapidity_limit,
)
from kernelsweep.kernels.evgen.layout import BINS, MINUS, OPTIONS, PLUS, PT, RAPIDITY, STATE

MOST_TERMS = 256
OPTION, DENSITY = range(2)


@inlined
def setup_of(address: int) -> tuple[Any, Any]:
    """The setup array, and the bodies' limits in it."""
    head = array_at(address, at.KINDS, float64)
    length = at.KINDS + int(head[at.PARTICLES]) - 2
    limits = array_at(address + 8 * length, (int(head[at.BODIES]), at.LIMITS), float64)
    return array_at(address, length, float64), limits


@inlined
def _add(terms: Any, count: int, variable: int, option: int, density: float) -> int:
    terms[count, OPTION], terms[count, DENSITY] = variable * OPTIONS + option, density
    return count + 1


@inlined
def _bin(place: float) -> int:
    return max(0, min(BINS - 1, int(place * BINS)))


@inlined
def find_terms(bodies: Any, setup: Any, limits: Any, terms: Any) -> int:
    """Densities are per d^2pT dy of each body, with the delta functions of momentum conservation."""
    sqrt_s, count = setup[at.SQRT_S], 0
    for i in range(len(bodies)):
        body, own = bodies[i], limits[i]
        first, span = pt_range(own, sqrt_s)
        inverse = 1 / (body[PT] + own[at.PT_OFFSET])
        density = BINS * inverse**2 / span / max(body[PT], 1e-30)
        count = _add(terms, count, 2 * i, at.PT_BINS + _bin((first - inverse) / span), density)
        if setup[at.PROTONS]:
            count = _add(terms, count, 2 * i, at.RECOILS, 2 * math.pi)
        else:
            span = light_cone_span(body, own, sqrt_s)
            for flip, (side, bins) in enumerate(((MINUS, at.MINUS_BINS), (PLUS, at.PLUS_BINS))):
                option = bins + _bin(math.log(sqrt_s / body[side]) / span)
                count = _add(terms, count, 2 * i, option, BINS / span / body[side])
                for j in range(len(bodies)):
                    density = (body[side] + bodies[j, side]) / math.pi
                    count = _add(terms, count, 2 * i, at.RECOILS + 2 * j + flip, density)
            count = _add(terms, count, 2 * i + 1, at.FIXED, 1.0)
        limit = rapidity_limit(body, own, sqrt_s)
        option = at.RAPIDITY_BINS + _bin((body[RAPIDITY] / limit + 1) / 2)
        count = _add(terms, count, 2 * i + 1, option, BINS / (4 * math.pi * limit))
        for j in range(i):
            least, shift = near_range(body, bodies[j], setup)
            shifted = distance2(body, bodies[j]) + shift
            if least <= shifted <= FARTHEST2:
                density = 1 / (math.pi * shifted * math.log(FARTHEST2 / least))
                count = _add(terms, count, 2 * i + 1, at.NEAR + j, density)
    return _add(terms, count, 2 * len(bodies), _bin(bodies[0, at.MASS_PLACE]), BINS)


@inlined
def channel_densities(terms: Any, chances: Any, shares: Any, factors: Any, out: Any) -> float:
    """chances[variable and option, channel]. Fills factors[variable, channel] and out[channel]."""
    factors[:] = 0
    for t in range(len(terms)):
        option, density = int(terms[t, OPTION]), terms[t, DENSITY]
        factor, chance = factors[option // OPTIONS], chances[option]
        for c in range(len(out)):
            factor[c] += density * chance[c]
    for c in range(len(out)):
        out[c] = shares[c]
    for factor in factors:
        for c in range(len(out)):
            out[c] *= factor[c]
    total = 0.0
    for c in range(len(out)):
        total += out[c]
    return total


@inlined
def tables_of(setup: Any, tables_at: int, scratch_at: int) -> tuple[Any, Any, Any, Any, Any]:
    """The arguments of channel_densities, with room for every term."""
    variables, channels = 2 * int(setup[at.BODIES]) + 1, int(setup[at.CHANNELS])
    rest = scratch_at + 16 * MOST_TERMS
    return (
        array_at(scratch_at, (MOST_TERMS, 2), float64),
        array_at(tables_at + 8 * channels, (variables * OPTIONS, channels), float64),
        array_at(tables_at, channels, float64),
        array_at(rest + 8 * channels, (variables, channels), float64),
        array_at(rest, channels, float64),
    )


def accumulate(
    setup_at: int,
    tables_at: int,
    bodies_at: int,
    credits_at: int,
    count: int,
    sums_at: int,
    scratch_at: int,
) -> None:
    """Share each point's credit among the channels and options, as likely as each is to have made it.

    The sums are laid out as the chances are, and are still to be multiplied by them.
    """
    setup, limits = setup_of(setup_at)
    terms, chances, shares, factors, own = tables_of(setup, tables_at, scratch_at)
    bodies = array_at(bodies_at, (count, len(limits), STATE), float64)
    credits, sums = array_at(credits_at, count, float64), array_at(sums_at, chances.shape, float64)
    for point in range(count):
        found = terms[: find_terms(bodies[point], setup, limits, terms)]
        scale = credits[point] / channel_densities(found, chances, shares, factors, own)
        for factor in factors:
            for c in range(len(own)):
                factor[c] = scale * own[c] / max(factor[c], 1e-300)
        for t in range(len(found)):
            option, density = int(found[t, OPTION]), found[t, DENSITY]
            factor, row = factors[option // OPTIONS], sums[option]
            for c in range(len(own)):
                row[c] += density * factor[c]
