"""Berends-Giele recursion with colour, before helicities are chosen.

Currents grow from all legs at once and meet in the middle. Every tree has exactly one vertex
whose branches all hold less than half of the legs, so larger currents are never propagated, and
an amplitude is a short sum of products of two currents. Sets of legs are bit masks.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from kernelsweep.kernels.me.physics import colour, standard_model
from kernelsweep.kernels.me.physics.colour import Flow, Word
from kernelsweep.kernels.me.physics.process import Process


class Term(NamedTuple):
    vertex: str  # a function in feynman.py
    children: "tuple[Current, ...]"


@dataclass(frozen=True, eq=False)
class Current:
    """A sum of terms over the same legs. With no terms it is an external particle."""

    serial: int
    kind: str  # "gluon", "ket", "bar", "boson" or "amplitude"
    legs: int
    flavour: int  # of a fermion, or of the fermion that a boson is for
    terms: tuple[tuple[Fraction, Term], ...] = field(default=(), repr=False)
    propagated: bool = False


Currents = dict[Flow, tuple[Fraction, Current]]  # each colour flow's factor and current
_Sums = defaultdict[Flow, defaultdict[Term, Fraction]]


def members(legs: int) -> list[int]:
    return [leg for leg in range(legs.bit_length()) if legs >> leg & 1]


def _splits(legs: int) -> Iterator[tuple[int, int]]:
    part = legs
    while part := (part - 1) & legs:
        yield part, legs ^ part


def _shuffles(a: Word, b: Word) -> Iterator[Word]:
    """Every way to merge the two that keeps the order of each."""
    if not (a and b):
        yield a + b
        return
    yield from (a[:1] + rest for rest in _shuffles(a[1:], b))
    yield from (b[:1] + rest for rest in _shuffles(a, b[1:]))


class Recursion:
    def __init__(self, process: Process, quark_weight: int) -> None:
        """Heavier quarks pull the meeting point onto their line; the result is the same."""
        self._pdg = process.all_incoming
        self._fermions = sum(
            1 << i for i, pdg in enumerate(self._pdg) if pdg != standard_model.GLUON
        )
        self._weights = [quark_weight if standard_model.is_quark(pdg) else 1 for pdg in self._pdg]
        # The one photon or Z is made from the first lepton and its partner, which count as one leg.
        leptons = [i for i, pdg in enumerate(self._pdg) if standard_model.is_lepton(pdg)]
        self._first_lepton = 1 << leptons[0] if leptons else 0
        if leptons:
            self._weights[leptons[0]] = 0
        self._known: dict[tuple[object, ...], Current] = {}
        self._currents = functools.cache(self._propagated)
        self._species = functools.cache(self._species_of)

    def _species_of(self, legs: int) -> tuple[str, int]:
        """The kind and flavour of particle that these legs can merge into; "" if none."""
        net: Counter[int] = Counter()
        for leg in members(legs & self._fermions):
            net[abs(self._pdg[leg])] += 1 if self._pdg[leg] > 0 else -1
        left = [(flavour, count) for flavour, count in net.items() if count]
        if not left:
            return ("boson" if legs & self._first_lepton and legs.bit_count() == 2 else "gluon", 0)
        if len(left) == 1 and abs(left[0][1]) == 1:
            return ("ket" if left[0][1] > 0 else "bar", left[0][0])
        return ("", 0)

    def _is_small(self, legs: int) -> bool:
        excess = 2 * sum(self._weights[leg] for leg in members(legs)) - sum(self._weights)
        return excess < 0 or (excess == 0 and not legs & 1)

    def _sign(self, *parts: int) -> int:
        """The sign of sorting the parts' fermions."""
        order = [leg for part in parts for leg in members(part & self._fermions)]
        return (-1) ** sum(a > b for i, a in enumerate(order) for b in order[i + 1 :])

    def _current(self, *definition: object) -> Current:
        if definition not in self._known:
            self._known[definition] = Current(len(self._known), *definition)  # type: ignore[arg-type]
        return self._known[definition]

    def _scaled(
        self, weights: dict[Term, Fraction], kind: str, legs: int, propagated: bool
    ) -> tuple[Fraction, Current] | None:
        """Sums that differ by a factor, as mirror images do, share their current."""
        terms = [term for term, weight in weights.items() if weight]
        terms.sort(key=lambda term: (term.vertex, [child.serial for child in term.children]))
        if not terms:
            return None
        factor = Fraction(max((weights[term] for term in terms), key=abs))
        scaled = tuple((weights[term] / factor, term) for term in terms)
        return factor, self._current(kind, legs, self._species(legs)[1], scaled, propagated)

    def _collect(self, sums: _Sums, kind: str, legs: int, propagated: bool) -> Currents:
        scaled = ((flow, self._scaled(own, kind, legs, propagated)) for flow, own in sums.items())
        currents = {flow: found for flow, found in scaled if found}
        is_of_gluons = kind == "gluon" and not legs & self._fermions
        return self._from_fewer(currents, legs) if is_of_gluons else currents

    def _from_fewer(self, currents: Currents, legs: int) -> Currents:
        """Of the n! orders of n gluons, those that start with one of them give all the others as short
        sums (Kleiss and Kuijf, Nucl. Phys. B 312 (1989) 616)."""
        sums: _Sums = defaultdict(lambda: defaultdict(Fraction))
        for flow in currents:
            at = flow.word.index(min(flow.word))
            before, after = flow.word[:at][::-1], flow.word[at + 1 :]
            for rest in _shuffles(before, after) if before and after else ():
                if known := currents.get(Flow(word=(flow.word[at], *rest))):
                    sums[flow][Term("same", (known[1],))] += known[0] * (-1) ** at
        for flow, weights in sums.items():
            currents[flow] = self._scaled(weights, "gluon", legs, False) or currents[flow]
        return currents

    def _propagated(self, legs: int) -> Currents:
        kind, flavour = self._species(legs)
        if legs.bit_count() == 1:
            leg = legs.bit_length() - 1
            word = () if standard_model.is_lepton(self._pdg[leg]) else ((kind, leg),)
            return {Flow(word=word): (Fraction(1), self._current(kind, legs, flavour))}
        return self._collect(self._merge(legs, lambda _: True, traceless=True), kind, legs, True)

    def _branch(self, legs: int, flavour: int) -> Currents:
        """The legs' currents as a fermion of this flavour sees them."""
        if self._species(legs)[0] != "boson":
            return self._currents(legs)
        bar, ket = sorted((1 << leg for leg in members(legs)), key=self._species)
        children = tuple(self._currents(leg)[Flow()][1] for leg in (bar, ket))
        terms = ((Fraction(1), Term("neutral_boson", children)),)
        current = self._current("boson", legs, flavour, terms)
        return {Flow(): (Fraction(self._sign(bar, ket)), current)}

    def _vertices(self, legs: int, allowed: Callable[[int], bool]) -> Iterator[tuple[str, tuple]]:
        """Each vertex that joins parts of the legs, with the parts in their order of colour."""
        kind, flavour = self._species(legs)
        coloured = not standard_model.is_lepton(flavour)
        for a, b in _splits(legs):
            if not allowed(a):
                continue
            pair = (self._species(a)[0], self._species(b)[0])
            if kind == "gluon" and pair == ("gluon", "gluon"):
                for c, d in _splits(b):
                    if self._species(c)[0] == "gluon" and allowed(c) and allowed(d):
                        yield "four_gluons", (a, c, d)
            vertex = {
                ("gluon", "gluon"): "three_gluons",
                ("bar", "ket"): standard_model.is_quark(self._species(a)[1]) and "fermion_current",
                ("gluon", "ket"): coloured and "slash_ket",
                ("bar", "gluon"): coloured and "bar_slash",
                ("boson", "ket"): "boson_ket",
                ("bar", "boson"): "bar_boson",
            }.get(pair)
            if kind and vertex and allowed(b):
                yield vertex, (a, b)

    def _merge(self, legs: int, allowed: Callable[[int], bool], traceless: bool) -> _Sums:
        sums: _Sums = defaultdict(lambda: defaultdict(Fraction))
        flavour = self._species(legs)[1]
        for vertex, parts in self._vertices(legs, allowed):
            choices = [self._branch(part, flavour) for part in parts]
            for choice in product(*(currents.items() for currents in choices)):
                flows = [flow for flow, _ in choice]
                children = tuple(current for _, (_, current) in choice)
                weight = Fraction(self._sign(*parts))
                for _, (factor, _) in choice:
                    weight *= factor
                if vertex.endswith("gluons"):
                    if not all(flow.word for flow in flows):
                        continue  # the U(1) part of a gluon does not couple to gluons
                    if children[0].serial > children[-1].serial:
                        children = children[::-1]
                        weight *= -1 if vertex == "three_gluons" else 1
                term = Term(vertex, children)
                if vertex == "fermion_current":  # Fierz: ket bar - (bar ket) / N
                    if traceless:
                        sums[colour.multiply(*flows)][term] -= weight / colour.N
                    flows.reverse()
                sums[colour.multiply(*flows)][term] += weight
        return sums

    def amplitudes(self) -> Currents:
        everything = (1 << len(self._pdg)) - 1

        def rank(legs: int) -> tuple[bool, int, int]:
            return (self._species(legs)[0] != "boson", legs.bit_count(), legs)

        sums: _Sums = defaultdict(lambda: defaultdict(Fraction))
        # The central vertex is cut at its highest-ranking branch.
        for cut, rest in _splits(everything):
            kind = self._species(cut)[0]
            if kind in ("", "boson") or not self._is_small(cut) or not self._currents(cut):
                continue

            def lower(part: int, cut: int = cut) -> bool:
                return self._is_small(part) and rank(part) < rank(cut)

            # The cut branch is traceless already, so the other side need not be.
            other = self._merge(rest, lower, traceless=False)
            sides = [self._currents(cut), self._collect(other, self._species(rest)[0], rest, False)]
            order = [cut, rest]
            if kind == "ket":
                sides.reverse()
                order.reverse()
            for (flow_a, (x, a)), (flow_b, (y, b)) in product(*(side.items() for side in sides)):
                flow = colour.multiply(flow_a, flow_b)
                term = Term("minkowski" if kind == "gluon" else "spinor_product", (a, b))
                closed = colour.trace(flow) if flow.word else flow
                sums[closed][term] += x * y * self._sign(*order)
        return self._collect(sums, "amplitude", everything, False)
