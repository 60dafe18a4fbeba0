"""Expand the recursion over helicities into a graph of routine calls.

A current is computed once for each choice of its own legs' helicities, and shared by every
amplitude that holds it. A helicity that cannot contribute shows as a zero while tracing, so no
search for vanishing helicities is needed at run time.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from kernelsweep.suites.me import feynman, model
from kernelsweep.suites.me.algebra import Complex, Real, Routine, Shape, Trace, as_complex, as_real
from kernelsweep.suites.me.colour import ColourSum
from kernelsweep.suites.me.process import Process
from kernelsweep.suites.me.recursion import Current, Currents, members

SCALAR: Shape = (True,)
MOMENTUM: Shape = (True,) * 4
MAX_SUMMANDS = 16


@dataclass(frozen=True, eq=False)
class Value:
    """The result of a call, or with no routine the event's input."""

    routine: Routine | None
    operands: "tuple[Operand, ...]" = ()

    @property
    def shape(self) -> Shape:
        return self.routine.shape if self.routine else ()


Operand = tuple[Value, int]  # a value, from which of its stored components on
# A term with all that its code depends on: vertex, weight and the shapes of its operands.
TermCode = tuple[str, float, tuple[Shape, ...]]


def _term(trace: Trace, vertex: str, shapes: Sequence[Shape]) -> list[Complex]:
    waves = [as_complex(trace.operand(shape)) for shape in shapes]
    momenta = [trace.operand(MOMENTUM) for _ in shapes] if vertex == "three_gluons" else []
    result = getattr(feynman, vertex)(*waves, *momenta)
    return result if isinstance(result, list) else [result]


@functools.cache
def _vanishes(vertex: str, shapes: tuple[Shape, ...]) -> bool:
    return not any(as_real(_term(Trace(), vertex, shapes)))


def _add(a: list[Complex], b: list[Complex]) -> list[Complex]:
    return [(x + y).held() for x, y in zip(a, b, strict=True)] if a else [y.held() for y in b]


@functools.cache
def _current_routine(kind: str, terms: tuple[TermCode, ...], mass: float | None) -> Routine:
    """A sum of terms, then the propagator unless `mass` is None."""
    trace = Trace()
    # An amplitude has only two components, too few sums to hide the latency of an FMA.
    sums: list[list[Complex]] = [[] for _ in range(2 if kind == "amplitude" else 1)]
    for index, (vertex, weight, shapes) in enumerate(terms):
        term = [component * weight for component in _term(trace, vertex, shapes)]
        sums[index % len(sums)] = _add(sums[index % len(sums)], term)
    wave = functools.reduce(_add, filter(None, sums))
    if mass is not None:
        (inverse,) = as_complex(trace.operand((True, bool(mass))))
        if kind == "gluon":
            wave = [component * inverse for component in wave]
        else:
            propagate = feynman.propagate_ket if kind == "ket" else feynman.propagate_bar
            wave = propagate(wave, trace.operand(MOMENTUM), mass, inverse)
    return trace.routine(kind, as_real(wave))


@functools.cache
def _external_routine(kind: str, state: int, mass: float, antiparticle: bool) -> Routine:
    trace = Trace()
    momentum = trace.operand(MOMENTUM)
    if kind == "gluon":
        wave = feynman.polarisation(momentum, state)
    else:
        wave = feynman.spinor(momentum, state, mass, antiparticle)
    return trace.routine("external", as_real(feynman.adjoint(wave) if kind == "bar" else wave))


@functools.cache
def _routine(
    name: str, formula: Callable[..., list[Real]], shapes: tuple, *fixed: object
) -> Routine:
    trace = Trace()
    return trace.routine(name, formula([trace.operand(shape) for shape in shapes], *fixed))


def _signed_sum(operands: list[list[Real]], signs: tuple[int, ...]) -> list[Real]:
    scaled = [[c * sign for c in operand] for operand, sign in zip(operands, signs, strict=True)]
    return [functools.reduce(Real.__add__, column) for column in zip(*scaled, strict=True)]


def _denominator(operands: list[list[Real]], mass: float) -> list[Real]:
    momentum, (width,) = operands
    return as_real([feynman.inverse_denominator(momentum, mass, width)])


def _boson(operands: list[list[Real]], lepton: int, sink: int) -> list[Real]:
    bar, ket, momentum = operands
    couplings = map(model.neutral_couplings, (lepton, sink))
    return as_real(feynman.neutral_boson(as_complex(bar), as_complex(ket), momentum, *couplings))


def _colour_sum(
    operands: list[list[Real]], form: ColourSum, flows: tuple[tuple[Fraction, int], ...]
) -> list[Real]:
    return [form([operands[index][0] * float(factor) for factor, index in flows])]


def _normalised(operands: list[list[Real]], process: Process) -> list[Real]:
    (total,), (alpha_s,) = operands
    for _ in range(process.qcd_order):
        total *= alpha_s
    # The colour matrices' normalisation leaves g_s^2 / 2 = 2 pi alpha_s for each power.
    return [total * ((2 * math.pi) ** process.qcd_order / process.denominator)]


class CallGraph:
    """The input holds each particle's (E, px, py, pz), then alpha_s, then the top's width."""

    def __init__(self, process: Process, amplitudes: Currents) -> None:
        self._process = process
        self._amplitudes = amplitudes
        self._colour_sum = ColourSum(list(amplitudes))
        particles = len(process.pdg_ids)
        self.input = Value(None)
        self.input_size = 4 * particles + 2
        self._alpha_s, self._top_width = (
            (self.input, 4 * particles),
            (self.input, 4 * particles + 1),
        )
        self._momentum = functools.cache(self._momentum_of)
        self._denominator = functools.cache(self._denominator_of)
        self._wave = functools.cache(self._wave_of)
        # Per helicity, the colour sums of its real and its imaginary parts.
        self.squares = [self._squares(helicities) for helicities in range(1 << particles)]
        self.result = self._total([square for pair in self.squares for square in pair])

    def _momentum_of(self, legs: int) -> Operand:
        signs = tuple(1 if leg < 2 else -1 for leg in members(legs))
        routine = _routine("momentum", _signed_sum, (MOMENTUM,) * len(signs), signs)
        return Value(routine, tuple((self.input, 4 * leg) for leg in members(legs))), 0

    def _denominator_of(self, legs: int, mass: float) -> Operand:
        routine = _routine("denominator", _denominator, (MOMENTUM, SCALAR), mass)
        return Value(routine, (self._momentum(legs), self._top_width)), 0

    def _wave_of(self, current: Current, helicities: int) -> Value | None:
        """None if it vanishes. `helicities` has a bit for each of the current's own legs."""
        mass = model.mass(current.flavour)
        if not current.terms:
            (leg,) = members(current.legs)
            antiparticle = self._process.pdg_ids[leg] < 0
            routine = _external_routine(current.kind, helicities >> leg, mass, antiparticle)
            return Value(routine, ((self.input, 4 * leg),))

        terms: list[tuple[TermCode, list[Operand]]] = []
        for weight, (vertex, children) in current.terms:
            waves = [self._wave(child, helicities & child.legs) for child in children]
            operands = [(wave, 0) for wave in waves if wave]
            if len(operands) < len(waves):
                continue
            shapes = tuple(wave.shape for wave, _ in operands)
            if vertex == "neutral_boson":
                flavours = (children[0].flavour, current.flavour)
                routine = _routine("boson", _boson, (*shapes, MOMENTUM), *flavours)
                operands.append(self._momentum(current.legs))
                return Value(routine, tuple(operands)) if routine.results else None
            if vertex == "three_gluons":
                operands += [self._momentum(child.legs) for child in children]
            if not _vanishes(vertex, shapes):
                terms.append(((vertex, float(weight), shapes), operands))
        if not terms:
            return None
        terms.sort(key=lambda term: term[0])  # so that more currents share a routine
        operands = [operand for _, own in terms for operand in own]
        if current.propagated:
            operands.append(self._denominator(current.legs, mass))
            if current.kind != "gluon":
                operands.append(self._momentum(current.legs))
        codes = tuple(code for code, _ in terms)
        routine = _current_routine(current.kind, codes, mass if current.propagated else None)
        return Value(routine, tuple(operands))

    def _squares(self, helicities: int) -> list[Value]:
        squares = []
        for part in (0, 1):
            operands: dict[Operand, int] = {}
            flows = []
            for factor, current in self._amplitudes.values():
                amplitude = self._wave(current, helicities)
                if amplitude and amplitude.shape[part]:
                    operand = (amplitude, sum(amplitude.shape[:part]))
                    flows.append((factor, operands.setdefault(operand, len(operands))))
                else:
                    flows.append((Fraction(0), 0))
            if operands:
                shapes = (SCALAR,) * len(operands)
                routine = _routine("colour", _colour_sum, shapes, self._colour_sum, tuple(flows))
                squares.append(Value(routine, tuple(operands)))
        return squares

    def _total(self, values: list[Value]) -> Value:
        while len(values) > 1:
            parts = [values[i : i + MAX_SUMMANDS] for i in range(0, len(values), MAX_SUMMANDS)]
            values = [
                Value(
                    _routine("sum", _signed_sum, (SCALAR,) * len(part), (1,) * len(part)),
                    tuple((value, 0) for value in part),
                )
                for part in parts
            ]
        routine = _routine("normalise", _normalised, (SCALAR, SCALAR), self._process)
        return Value(routine, ((values[0], 0), self._alpha_s))
