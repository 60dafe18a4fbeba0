"""Expand the recursion over helicities into a graph of routine calls.

A current is computed once for each choice of its own legs' helicities, and shared by every
amplitude that holds it. A helicity that cannot contribute shows as a zero while tracing, so no
search for vanishing helicities is needed at run time.
"""

import functools
from dataclasses import dataclass
from fractions import Fraction

from kernelsweep.kernels.me.algebra import Routine, Shape
from kernelsweep.kernels.me.codegen.routines import Routines, TermCode
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.colour import ColourSum
from kernelsweep.kernels.me.physics.process import Process
from kernelsweep.kernels.me.physics.recursion import Current, Currents, members

MAX_SUMMANDS = 16


@dataclass(frozen=True, eq=False)
class CallResult:
    """The result of a call, or with no routine the event's momenta."""

    routine: Routine | None
    operands: "tuple[Operand, ...]" = ()

    @property
    def shape(self) -> Shape:
        return self.routine.shape if self.routine else ()


Operand = tuple[CallResult, int]  # a value, from which of its stored components on


class CallGraph:
    def __init__(self, process: Process, amplitudes: Currents, routines: Routines) -> None:
        self._process = process
        self._amplitudes = amplitudes
        self._routines = routines
        self._colour_sum = ColourSum(list(amplitudes))
        self.input = CallResult(None)
        self._momentum = functools.cache(self._momentum_of)
        self._denominator = functools.cache(self._denominator_of)
        self._wave = functools.cache(self._wave_of)
        # Per helicity, the colour sums of its real and its imaginary parts.
        self.squares = [
            self._squares(helicities) for helicities in range(1 << len(process.pdg_ids))
        ]
        self.result = self._total([square for pair in self.squares for square in pair])

    def _inputs(self, legs: int) -> tuple[tuple[int, ...], tuple[Operand, ...]]:
        """The legs' momenta, and the signs that make them all incoming."""
        signs = tuple(1 if leg < 2 else -1 for leg in members(legs))
        return signs, tuple((self.input, 4 * leg) for leg in members(legs))

    def _momentum_of(self, legs: int) -> Operand:
        signs, operands = self._inputs(legs)
        return CallResult(self._routines.momentum(signs), operands), 0

    def _denominator_of(self, legs: int, particle: str) -> Operand:
        signs, operands = self._inputs(legs)
        return CallResult(self._routines.denominator(signs, particle), operands), 0

    def _boson(self, current: Current, operands: list[Operand]) -> CallResult | None:
        bar, ket = (wave.shape for wave, _ in operands)
        lepton = current.terms[0][1].children[0].flavour
        routine = self._routines.boson(
            bar, ket, standard_model.family(lepton), standard_model.family(current.flavour)
        )
        denominators = (self._denominator(current.legs, particle) for particle in ("", "z"))
        return CallResult(routine, (*operands, *denominators)) if routine.results else None

    def _wave_of(self, current: Current, helicities: int) -> CallResult | None:
        """The current's value, or None if it vanishes. `helicities` has a bit for each of the current's own legs."""
        particle = "top" if current.flavour == standard_model.TOP else ""
        if not current.terms:
            (leg,) = members(current.legs)
            is_antitop = self._process.pdg_ids[leg] == -standard_model.TOP
            routine = self._routines.external(current.kind, helicities >> leg, particle, is_antitop)
            return CallResult(routine, ((self.input, 4 * leg),))

        terms: list[tuple[TermCode, list[Operand]]] = []
        for weight, (vertex, children) in current.terms:
            waves = [self._wave(child, helicities & child.legs) for child in children]
            operands = [(wave, 0) for wave in waves if wave]
            if len(operands) < len(waves):
                continue
            if vertex == "neutral_boson":
                return self._boson(current, operands)
            shapes = tuple(wave.shape for wave, _ in operands)
            if vertex == "three_gluons":
                operands += [self._momentum(child.legs) for child in children]
            if not self._routines.vanishes(vertex, shapes):
                terms.append(((vertex, float(weight), shapes), operands))
        if not terms:
            return None
        terms.sort(key=lambda term: term[0])  # so that more currents share a routine
        operands = [operand for _, own in terms for operand in own]
        if current.propagated:
            operands.append(self._denominator(current.legs, particle))
            if current.kind != "gluon":
                operands.append(self._momentum(current.legs))
        codes = tuple(code for code, _ in terms)
        routine = self._routines.current(
            current.kind, codes, particle if current.propagated else None
        )
        return CallResult(routine, tuple(operands))

    def _squares(self, helicities: int) -> list[CallResult]:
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
                squares.append(
                    CallResult(
                        self._routines.colour(self._colour_sum, tuple(flows)), tuple(operands)
                    )
                )
        return squares

    def _total(self, values: list[CallResult]) -> CallResult:
        while len(values) > 1:
            parts = [values[i : i + MAX_SUMMANDS] for i in range(0, len(values), MAX_SUMMANDS)]
            values = [
                CallResult(self._routines.sum(len(part)), tuple((v, 0) for v in part))
                for part in parts
            ]
        return CallResult(self._routines.normalise(self._process), ((values[0], 0),))
