"""Trace each distinct routine of a process once, specialised to the shapes of its operands."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction

from kernelsweep.kernels.me.algebra import Complex, Real, Routine, Shape, Trace, as_complex, as_real
from kernelsweep.kernels.me.codegen.order import reordered
from kernelsweep.kernels.me.physics import feynman, standard_model
from kernelsweep.kernels.me.physics.colour import ColourSum
from kernelsweep.kernels.me.physics.process import Process

SCALAR: Shape = (True,)
MOMENTUM: Shape = (True,) * 4
# A term with all that its code depends on: vertex, weight and the shapes of its operands.
TermCode = tuple[str, float, tuple[Shape, ...]]
_TRACERS = ("vanishes", "current", "external", "momentum", "denominator", "boson", "colour", "sum")


def _term(trace: Trace, vertex: str, shapes: Sequence[Shape]) -> list[Complex]:
    waves = [as_complex(trace.operand(shape)) for shape in shapes]
    momenta = [trace.operand(MOMENTUM) for _ in shapes] if vertex == "three_gluons" else []
    result = getattr(feynman, vertex)(*waves, *momenta)
    return result if isinstance(result, list) else [result]


def _add(a: list[Complex], b: list[Complex]) -> list[Complex]:
    return [(x + y).held() for x, y in zip(a, b, strict=True)] if a else [y.held() for y in b]


def _total_momentum(trace: Trace, signs: tuple[int, ...]) -> list[Real]:
    legs = [[component * sign for component in trace.operand(MOMENTUM, "input")] for sign in signs]
    return [functools.reduce(Real.__add__, components) for components in zip(*legs, strict=True)]


class Routines:
    """A `particle` is "top", "z", or "" for one without a mass."""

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
        # An amplitude has only two components, too few sums to hide the latency of an FMA.
        sums: list[list[Complex]] = [[] for _ in range(2 if kind == "amplitude" else 1)]
        for index, (vertex, weight, shapes) in enumerate(terms):
            term = [component * weight for component in _term(trace, vertex, shapes)]
            sums[index % len(sums)] = _add(sums[index % len(sums)], term)
        wave = functools.reduce(_add, filter(None, sums))
        if particle is not None:
            (inverse,) = as_complex(trace.operand((True, bool(particle))))
            if kind == "gluon":
                wave = [component * inverse for component in wave]
            else:
                propagate = feynman.propagate_ket if kind == "ket" else feynman.propagate_bar
                wave = propagate(
                    wave, trace.operand(MOMENTUM), self._mass(trace, particle), inverse
                )
        return reordered(trace.routine(kind, as_real(wave)), self._order)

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
        width = self._parameter(trace, f"{particle}_width") if particle else trace.number(0)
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

    def colour(self, form: ColourSum, flows: tuple[tuple[Fraction, int], ...]) -> Routine:
        """`flows` gives each flow's amplitude as a factor and an operand."""
        trace = Trace()
        operands = [trace.operand(SCALAR)[0] for _ in range(1 + max(index for _, index in flows))]
        return trace.routine(
            "colour", [form([operands[index] * float(factor) for factor, index in flows])]
        )

    def sum(self, count: int) -> Routine:
        trace = Trace()
        return trace.routine(
            "sum",
            [functools.reduce(Real.__add__, (trace.operand(SCALAR)[0] for _ in range(count)))],
        )

    def normalise(self, process: Process) -> Routine:
        trace = Trace()
        (total,) = trace.operand(SCALAR)
        for _ in range(process.qcd_order):
            total *= trace.leaf("alpha_s")
        # The colour matrices' normalisation leaves g_s^2 / 2 = 2 pi alpha_s for each power.
        return trace.routine(
            "normalise", [total * ((2 * math.pi) ** process.qcd_order / process.denominator)]
        )
