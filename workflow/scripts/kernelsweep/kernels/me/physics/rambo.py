"""Phase-space points by RAMBO (Kleiss, Stirling and Ellis, CPC 40 (1986) 359), as a routine."""

import functools
import math
from collections.abc import Iterable, Sequence

from kernelsweep.kernels.me.algebra import Real, Routine, Trace

SQRT_S = 1500.0  # GeV, as in MadGraph's own throughput tests
NEWTON_STEPS = 6  # enough for six tops


def _sum(terms: Iterable[Real]) -> Real:
    return functools.reduce(Real.__add__, terms).held()


def _dot(a: Sequence[Real], b: Sequence[Real]) -> Real:
    return _sum(x * y for x, y in zip(a, b, strict=True))


def rambo(masses: Sequence[float]) -> Routine:
    """From four random numbers in [0, 1) per outgoing particle to every (E, px, py, pz)."""
    trace = Trace()
    random = trace.operand((True,) * 4 * len(masses[2:]), "input")
    energies, spaces = [], []
    for r in (random[i : i + 4] for i in range(0, len(random), 4)):
        cos, phi = r[0] * 2 - 1, r[1] * (2 * math.pi)
        energy = -((-r[2] + 1) * (-r[3] + 1)).apply("log")
        across = energy * (-cos * cos + 1).sqrt()
        energies.append(energy)
        spaces.append([across * phi.apply("cos"), across * phi.apply("sin"), energy * cos])

    # Boost to the frame in which the momenta add up to zero.
    total_energy, total_space = _sum(energies), [_sum(axis) for axis in zip(*spaces, strict=True)]
    per_mass = (total_energy * total_energy - _dot(total_space, total_space)).sqrt().inverse()
    boost, lag = [-c * per_mass for c in total_space], (total_energy * per_mass + 1).inverse()
    spaces = [
        [
            (c + b * (energy + _dot(boost, space) * lag)) * per_mass * SQRT_S
            for c, b in zip(space, boost, strict=True)
        ]
        for energy, space in zip(energies, spaces, strict=True)
    ]
    sizes = [_dot(space, space) for space in spaces]

    # Shrink the momenta until the energies, with masses, add up again.
    def shrunk_energies(scale: Real) -> list[Real]:
        return [
            (scale * scale * size + mass**2).sqrt()
            for size, mass in zip(sizes, masses[2:], strict=True)
        ]

    scale = trace.number(1)
    for _ in range(NEWTON_STEPS if any(masses[2:]) else 0):
        energies = shrunk_energies(scale)
        slope = scale * _dot(sizes, [energy.inverse() for energy in energies])
        scale = (scale - (_sum(energies) - SQRT_S) * slope.inverse()).held()

    first = (SQRT_S**2 + masses[0] ** 2 - masses[1] ** 2) / (2 * SQRT_S)
    along = math.sqrt(first**2 - masses[0] ** 2)
    momenta = list(map(trace.number, (first, 0, 0, along, SQRT_S - first, 0, 0, -along)))
    for energy, space in zip(shrunk_energies(scale), spaces, strict=True):
        momenta += [energy, *(c * scale for c in space)]
    return trace.routine("phase_space", momenta, keep_zeros=True)
