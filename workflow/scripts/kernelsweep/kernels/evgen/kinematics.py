"""Bodies in light-cone coordinates: the mappings of their variables, a pair's decay, and the cuts."""

import math
from typing import Any

from kernelsweep.backends.compile_numba import inlined
from kernelsweep.kernels.evgen import layout as at
from kernelsweep.kernels.evgen.layout import (
    AZIMUTH,
    MASS2,
    MINUS,
    PLUS,
    PT,
    PX,
    PY,
    RAPIDITY,
    Z_MASS2,
)
from kernelsweep.kernels.me.physics.standard_model import Z_MASS, Z_WIDTH

ON_PEAK = 0.75  # the share of pair masses drawn from the Breit-Wigner; the rest follow 1 / m^2
FARTHEST2 = 2.25  # the squared distance in rapidity and azimuth up to which a body is near another
_Z_DAMPING = Z_MASS * Z_WIDTH


@inlined
def pair_mass2(
    u: float, lowest: float, span: float, first: float, last: float
) -> tuple[float, float]:
    """The squared mass, and the inverse of its density. The last three are from `mass_range`."""
    if u < ON_PEAK:
        mass2 = Z_MASS2 + _Z_DAMPING * math.tan(first + (last - first) * u / ON_PEAK)
    else:
        mass2 = lowest * math.exp(span * (u - ON_PEAK) / (1 - ON_PEAK))
    peak = _Z_DAMPING / ((mass2 - Z_MASS2) ** 2 + _Z_DAMPING**2) / (last - first)
    return mass2, 1 / (ON_PEAK * peak + (1 - ON_PEAK) / (mass2 * span))


@inlined
def mass_range(setup: Any) -> tuple[float, float, float, float]:
    lowest, highest = max(setup[at.PAIR_MASS] ** 2, 1.0), setup[at.SQRT_S] ** 2
    first, last = (lowest - Z_MASS2) / _Z_DAMPING, (highest - Z_MASS2) / _Z_DAMPING
    return lowest, math.log(highest / lowest), math.atan(first), math.atan(last)


@inlined
def pt_range(limits: Any, sqrt_s: float) -> tuple[float, float]:
    """1 / (pT + offset) is drawn evenly: its largest value, and the width of its range."""
    first = 1 / (limits[at.LEAST_PT] + limits[at.PT_OFFSET])
    return first, first - 1 / (sqrt_s / 2 + limits[at.PT_OFFSET])


@inlined
def light_cone_span(body: Any, limits: Any, sqrt_s: float) -> float:
    """The width of the range of log PLUS or log MINUS, which ends at log sqrt_s."""
    return math.log(sqrt_s**2 / (body[MASS2] + limits[at.LEAST_PT] ** 2))


@inlined
def rapidity_limit(body: Any, limits: Any, sqrt_s: float) -> float:
    reach = math.log(sqrt_s**2 / (body[PT] ** 2 + body[MASS2])) / 2
    return min(reach, limits[at.MOST_RAPIDITY])


@inlined
def near_range(a: Any, b: Any, setup: Any) -> tuple[float, float]:
    """log(dR^2 + shift) is drawn evenly: its least argument, and the shift. No cut keeps a mass away."""
    least = min(setup[at.DELTA_R], 1.0) ** 2
    return least, least if a[MASS2] + b[MASS2] > 0 else 0.0


@inlined
def distance2(a: Any, b: Any) -> float:
    turn = abs(a[AZIMUTH] - b[AZIMUTH])
    return (a[RAPIDITY] - b[RAPIDITY]) ** 2 + min(turn, 2 * math.pi - turn) ** 2


@inlined
def set_rapidity(body: Any, rapidity: float) -> None:
    transverse, boost = math.sqrt(body[PT] ** 2 + body[MASS2]), math.exp(rapidity)
    body[PLUS], body[MINUS], body[RAPIDITY] = transverse * boost, transverse / boost, rapidity


@inlined
def set_transverse(body: Any, px: float, py: float) -> None:
    body[PX], body[PY] = px, py
    body[PT], body[AZIMUTH] = math.sqrt(px * px + py * py), math.atan2(py, px)


@inlined
def split(whole: Any, a: Any, b: Any, side: int, share: float, azimuth: float) -> bool:
    """Give `a` that share of the whole's PLUS or MINUS, and `b` the rest.

    Two-body phase space is flat in the share and the azimuth, and its volume is 1 / 8 pi for massless bodies.
    """
    mass2 = whole[PLUS] * whole[MINUS] - whole[PX] ** 2 - whole[PY] ** 2
    across2 = share * (1 - share) * mass2 - (1 - share) * a[MASS2] - share * b[MASS2]
    if not (whole[side] > 0 and 0 < share < 1 and across2 > 0):
        return False
    across = math.sqrt(across2)
    x, y = across * math.cos(azimuth), across * math.sin(azimuth)
    _take_share(a, whole, side, share, x, y)
    _take_share(b, whole, side, 1 - share, -x, -y)
    return True


@inlined
def _take_share(body: Any, whole: Any, side: int, share: float, x: float, y: float) -> None:
    set_transverse(body, share * whole[PX] + x, share * whole[PY] + y)
    body[side] = share * whole[side]
    body[PLUS + MINUS - side] = (body[PT] ** 2 + body[MASS2]) / body[side]
    body[RAPIDITY] = math.log(body[PLUS] / body[MINUS]) / 2


@inlined
def passes_cuts(particles: Any, setup: Any) -> bool:
    kinds = setup[at.KINDS :]
    for i in range(len(particles)):
        if kinds[i] == at.TOP:
            continue
        is_jet = kinds[i] == at.JET
        if not particles[i, PT] > setup[at.JET_PT if is_jet else at.LEPTON_PT]:
            return False
        if abs(particles[i, RAPIDITY]) > setup[at.JET_ETA if is_jet else at.LEPTON_ETA]:
            return False
        for j in range(i):
            if (
                kinds[j] != at.TOP
                and distance2(particles[i], particles[j]) < setup[at.DELTA_R] ** 2
            ):
                return False
    if kinds[0] == at.LEPTON and kinds[1] == at.LEPTON:
        a, b = particles[0], particles[1]
        mass2 = a[PLUS] * b[MINUS] + a[MINUS] * b[PLUS] - 2 * (a[PX] * b[PX] + a[PY] * b[PY])
        return mass2 >= setup[at.PAIR_MASS] ** 2
    return True
