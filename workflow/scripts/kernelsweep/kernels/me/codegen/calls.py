"""Expand the recursion over helicities into a graph of routine calls.

A current is computed once for each choice of its own legs' helicities, and shared by every
amplitude that holds it. A helicity that cannot contribute shows as a zero while tracing, so no
search for vanishing helicities is needed at run time.
"""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from kernelsweep.kernels.me.algebra import Routine, Shape
from kernelsweep.kernels.me.codegen.routines import Products, Routines, TermCode
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.colour import ColourSum
from kernelsweep.kernels.me.physics.process import Process
from kernelsweep.kernels.me.physics.recursion import Current, Currents, members

MAX_SUMMANDS = 16
FEW_FLOWS = 6  # a colour sum of so few costs less than its call, so a tile's share one


@dataclass(frozen=True, eq=False)
class CallResult:
    """The result of a call, or with no routine the event's momenta."""

    routine: Routine | None
    operands: "tuple[Operand, ...]" = ()
    family: object = None  # shared by calls that differ only in their helicities

    @property
    def shape(self) -> Shape:
        return self.routine.shape if self.routine else ()


Operand = tuple[CallResult, int]  # a value, from which of its stored components on


def _subsets(mask: int) -> list[int]:
    return [bits for bits in range(mask + 1) if not bits & ~mask]


class CallGraph:
    def __init__(
        self,
        process: Process,
        amplitudes: Currents,
        routines: Routines,
        massive_b: bool,
        tiled_legs: int,
    ) -> None:
        """The amplitudes for all helicities of `tiled_legs` legs are closed in one call."""
        self._process = process
        self._amplitudes = amplitudes
        self._routines = routines
        self._massive = {standard_model.TOP: "top"} | (
            {standard_model.BOTTOM: "b"} if massive_b else {}
        )
        self._colour_sum = ColourSum(list(amplitudes))
        self.input, self.tiled_legs = CallResult(None), tiled_legs
        self._momentum = functools.cache(self._momentum_of)
        self._denominator = functools.cache(self._denominator_of)
        self._wave = functools.cache(self._wave_of)
        self._closed = functools.cache(self._closed_of)
        self._tile = self._best_tile(tiled_legs)
        # For each choice of the other legs' helicities, the colour sums of the tile's real and imaginary parts.
        others = _subsets((1 << len(process.pdg_ids)) - 1 & ~self._tile)
        self.squares = [self._squares(rest) for rest in others]
        self.result = self._total([square for own in self.squares for square in own])

    def _best_tile(self, count: int) -> int:
        """The legs that save most loads. Half of a massless fermion's helicities vanish, so not those."""
        legs = [
            1 << leg
            for leg, pdg in enumerate(self._process.pdg_ids)
            if pdg == standard_model.GLUON or abs(pdg) in self._massive
        ]
        gluons = sum(
            1 << i for i, pdg in enumerate(self._process.pdg_ids) if pdg == standard_model.GLUON
        )
        pending = list(dict.fromkeys(own for _, own in self._amplitudes.values()))
        sides, seen = Counter[int](), set(pending)
        while pending:
            for side in (side for _, term in pending.pop().terms for side in term.children):
                if side.kind != "amplitude":
                    sides[side.legs] += 1
                elif side not in seen:
                    seen.add(side)
                    pending.append(side)

        def loads(tile: int) -> int:
            return sum(
                n * (8 if side & ~gluons else 4) << (side & tile).bit_count()
                for side, n in sides.items()
            )

        return min(map(sum, itertools.combinations(legs, min(count, len(legs)))), key=loads)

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
        particle = self._massive.get(current.flavour, "")
        if not current.terms:
            (leg,) = members(current.legs)
            is_anti = bool(particle) and self._process.pdg_ids[leg] < 0
            routine = self._routines.external(current.kind, helicities >> leg, particle, is_anti)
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
        return CallResult(routine, tuple(operands), current)

    def _closed_of(self, amplitude: Current, helicities: int) -> CallResult | None:
        """The amplitude's values for each helicity of the tile's legs, and these of the others."""
        terms, tile = [], _subsets(self._tile)
        for weight, (vertex, sides) in amplitude.terms:
            if vertex == "same":
                if part := self._closed(sides[0], helicities):
                    terms.append((Products(float(weight), vertex, (part.shape,), ()), {part: 0}))
                continue
            operands, uses = dict[CallResult, int](), []
            for at, own in enumerate(tile):
                a, b = (self._wave(side, (helicities | own) & side.legs) for side in sides)
                if a and b and not self._routines.vanishes(vertex, (a.shape, b.shape)):
                    first, second = (operands.setdefault(wave, len(operands)) for wave in (a, b))
                    uses.append((at, first, second))
            if uses:
                shapes = tuple(wave.shape for wave in operands)
                terms.append((Products(float(weight), vertex, shapes, tuple(uses)), operands))
        if not terms:
            return None
        terms.sort(key=lambda term: (abs(term[0].weight), term[0][1:], term[0].weight))
        routine = self._routines.closing(tuple(code for code, _ in terms), len(tile))
        return CallResult(routine, tuple((wave, 0) for _, own in terms for wave in own), amplitude)

    def _squares(self, helicities: int) -> list[CallResult]:
        squares, parts = [], range(2 << self._tile.bit_count())
        is_small = self._tile and len(self._amplitudes) <= FEW_FLOWS
        for together in [parts] if is_small else [[part] for part in parts]:
            operands: dict[Operand, int] = {}
            sums = []
            for part in together:
                flows = []
                for factor, current in self._amplitudes.values():
                    amplitude = self._closed(current, helicities)
                    if amplitude and amplitude.shape[part]:
                        first = sum(amplitude.shape[: together[0]])
                        operand = operands.setdefault((amplitude, first), len(operands))
                        flows.append((factor, operand, sum(amplitude.shape[:part]) - first))
                    else:
                        flows.append((Fraction(0), 0, 0))
                sums += [tuple(flows)] * any(factor for factor, *_ in flows)
            if sums:
                routine = self._routines.colour(self._colour_sum, tuple(sums))
                squares.append(CallResult(routine, tuple(operands), together[0]))
        return squares

    def _total(self, values: list[CallResult]) -> CallResult:
        while len(values) > 1:
            parts = [values[i : i + MAX_SUMMANDS] for i in range(0, len(values), MAX_SUMMANDS)]
            values = [
                CallResult(self._routines.sum(len(part)), tuple((v, 0) for v in part))
                for part in parts
            ]
        particles = [self._massive.get(abs(pdg), "") for pdg in self._process.pdg_ids]
        _, every_leg = self._inputs((1 << len(particles)) - 1)
        check = CallResult(self._routines.check(particles), every_leg)
        return CallResult(self._routines.normalise(self._process), ((values[0], 0), (check, 0)))
