"""Trace each distinct routine of a process once, specialised to the shapes of its operands."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from kernelsweep.kernels.me.algebra import (
    Complex,
    Real,
    Routine,
    Shape,
    Trace,
    as_complex,
    as_real,
    where_less,
)
from kernelsweep.kernels.me.codegen.order import reordered
from kernelsweep.kernels.me.physics import feynman, standard_model
from kernelsweep.kernels.me.physics.colour import ColourSum
from kernelsweep.kernels.me.physics.events import REFUSED, TOLERANCE
from kernelsweep.kernels.me.physics.process import Process

SCALAR: Shape = (True,)
MOMENTUM: Shape = (True,) * 4
# A term with all that its code depends on: vertex, weight and the shapes of its operands.
TermCode = tuple[str, float, tuple[Shape, ...]]
_TRACERS = (
    "vanishes", "current", "closing", "external", "momentum", "denominator", "boson", "colour", "sum",
)  # fmt: skip


class Products(NamedTuple):
    """One term of several amplitudes, which share its operands."""

    weight: float
    vertex: str
    shapes: tuple[Shape, ...]  # of the operands
    uses: tuple[tuple[int, int, int], ...]  # an amplitude, and its two operands


def _term(trace: Trace, vertex: str, shapes: Sequence[Shape]) -> list[Complex]:
    waves = [as_complex(trace.operand(shape)) for shape in shapes]
    momenta = [trace.operand(MOMENTUM) for _ in shapes] if vertex == "three_gluons" else []
    if vertex in feynman.CLOSINGS:
        return [a * b for a, b in zip(*waves, strict=True)]
    return getattr(feynman, vertex)(*waves, *momenta)


def _add(a: list[Complex], b: list[Complex]) -> list[Complex]:
    return [(x + y).held() for x, y in zip(a, b, strict=True)] if a else [y.held() for y in b]


def _total_momentum(trace: Trace, signs: tuple[int, ...]) -> list[Real]:
    legs = [[component * sign for component in trace.operand(MOMENTUM, "input")] for sign in signs]
    return [functools.reduce(Real.__add__, components) for components in zip(*legs, strict=True)]


class Routines:
    """A `particle` is "top", "b", "z", or "" for one without a mass."""

    def __init__(self, order: str, parameters: str) -> None:
        self._order = order
        self._compiled_in = parameters == "compiled"
        for name in _TRACERS:
            setattr(self, name, functools.cache(getattr(self, name)))

    def _parameter(self, trace: Trace, name: str) -> Real:
        if self._compiled_in:
            return trace.number(standard_model.PARAMETERS[name])
        return trace.leaf("parameter", list(standard_model.PARAMETERS).index(name))

    def _mass(self, trace: Trace, particle: str) -> Real:
        return self._parameter(trace, f"{particle}_mass") if particle else trace.number(0)

    def vanishes(self, vertex: str, shapes: tuple[Shape, ...]) -> bool:
        return not any(as_real(_term(Trace(), vertex, shapes)))

    def current(self, kind: str, terms: tuple[TermCode, ...], particle: str | None) -> Routine:
        """A sum of terms, then the propagator unless `particle` is None."""
        trace = Trace()
        wave: list[Complex] = []
        for vertex, weight, shapes in terms:
            wave = _add(wave, [component * weight for component in _term(trace, vertex, shapes)])
        if particle is not None:
            (inverse,) = as_complex(trace.operand((True, particle == "top")))
            if kind == "gluon":
                wave = [component * inverse for component in wave]
            else:
                propagate = feynman.propagate_ket if kind == "ket" else feynman.propagate_bar
                wave = propagate(
                    wave, trace.operand(MOMENTUM), self._mass(trace, particle), inverse
                )
        return reordered(trace.routine(kind, as_real(wave)), self._order)

    def closing(self, terms: tuple[Products, ...], amplitudes: int) -> Routine:
        """Several amplitudes at once. One alone would load more numbers than it multiplies."""
        trace, unit = Trace(), abs(terms[0].weight)
        sums = [Complex.of(trace.number(0))] * amplitudes
        for weight, vertex, shapes, uses in terms:
            if abs(weight) != unit:  # the sums are kept in units of the weight at hand
                sums = as_complex(
                    [(part * (unit / abs(weight))).computed() for part in as_real(sums)]
                )
                unit = abs(weight)
            waves = [as_complex(trace.operand(shape)) for shape in shapes]
            if vertex == "same":
                sums = _add(sums, [part * (weight / unit) for part in waves[0]])
            for i, sign in enumerate(feynman.CLOSINGS.get(vertex, ())):
                for part in (lambda c: Complex.of(c.re), lambda c: Complex.of(c.im).times_i()):
                    for at, a, b in uses:
                        product = waves[a][i] * part(waves[b][i]) * (sign * weight / unit)
                        sums[at] = (sums[at] + product).held()
        return reordered(trace.routine("amplitude", [p * unit for p in as_real(sums)]), self._order)

    def external(self, kind: str, state: int, particle: str, antiparticle: bool) -> Routine:
        trace = Trace()
        momentum = trace.operand(MOMENTUM, "input")
        if kind == "gluon":
            wave = feynman.polarisation(momentum, state)
        else:
            wave = feynman.spinor(momentum, state, self._mass(trace, particle), antiparticle)
        return trace.routine("external", as_real(feynman.adjoint(wave) if kind == "bar" else wave))

    def momentum(self, signs: tuple[int, ...]) -> Routine:
        trace = Trace()
        return trace.routine("momentum", _total_momentum(trace, signs))

    def denominator(self, signs: tuple[int, ...], particle: str) -> Routine:
        trace = Trace()
        width = (
            self._parameter(trace, f"{particle}_width")
            if particle in ("top", "z")
            else trace.number(0)
        )
        inverse = feynman.inverse_denominator(
            _total_momentum(trace, signs), self._mass(trace, particle), width
        )
        return trace.routine("denominator", as_real([inverse]))

    def boson(self, bar: Shape, ket: Shape, source: str, sink: str) -> Routine:
        trace = Trace()
        waves = [
            as_complex(trace.operand(shape)) for shape in (bar, ket, (True, False), (True, True))
        ]
        couplings = (
            [self._parameter(trace, f"{family}_{c}") for c in standard_model.COUPLINGS]
            for family in (source, sink)
        )
        wave = feynman.neutral_boson(waves[0], waves[1], waves[2][0], waves[3][0], *couplings)
        return reordered(trace.routine("boson", as_real(wave)), self._order)

    def colour(
        self, form: ColourSum, sums: tuple[tuple[tuple[Fraction, int, int], ...], ...]
    ) -> Routine:
        """Each sum gives each flow's amplitude as a factor, an operand and its component."""
        trace, places = Trace(), [place for flows in sums for _, *place in flows]
        count, width = (1 + max(column) for column in zip(*places, strict=True))
        operands = [trace.operand(SCALAR * width) for _ in range(count)]
        squares = (
            form([operands[i][at] * float(factor) for factor, i, at in flows]) for flows in sums
        )
        return trace.routine("colour", [functools.reduce(lambda a, b: (a + b).held(), squares)])

    def sum(self, count: int) -> Routine:
        trace = Trace()
        return trace.routine(
            "sum",
            [functools.reduce(Real.__add__, (trace.operand(SCALAR)[0] for _ in range(count)))],
        )

    def check(self, particles: Sequence[str]) -> Routine:
        """1 if the event is finite, on its mass shells and conserves momentum, and else 0."""
        trace = Trace()
        legs = [trace.operand(MOMENTUM, "input") for _ in particles]
        zero, flag = trace.number(0), trace.number(1)
        for (energy, *space), particle in zip(legs, particles, strict=True):
            mass, squared = self._mass(trace, particle), (energy * energy).held()
            off_shell = (
                functools.reduce(Real.__sub__, (c * c for c in (*space, mass)), squared)
            ).held()
            allowed = (squared * TOLERANCE).computed()
            flag = where_less(off_shell * off_shell, allowed * allowed, flag, zero)
            flag = where_less(zero, energy, flag, zero)
        missing = [
            functools.reduce(Real.__sub__, axis[2:], axis[0] + axis[1])
            for axis in zip(*legs, strict=True)
        ]
        allowed = ((legs[0][0] + legs[1][0]) * TOLERANCE).computed()
        squares = functools.reduce(Real.__add__, (c * c for c in missing))
        return trace.routine("check", [where_less(squares, allowed * allowed, flag, zero)])

    def normalise(self, process: Process) -> Routine:
        trace = Trace()
        (total,), (is_physical,) = trace.operand(SCALAR), trace.operand(SCALAR)
        for _ in range(process.qcd_order):
            total *= trace.leaf("alpha_s")
        # The colour matrices' normalisation leaves g_s^2 / 2 = 2 pi alpha_s for each power.
        total *= (2 * math.pi) ** process.qcd_order / process.denominator
        result = where_less(trace.number(0), is_physical, total, trace.number(REFUSED))
        return trace.routine("normalise", [result])
