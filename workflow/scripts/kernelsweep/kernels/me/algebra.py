"""Symbolic real and complex arithmetic, traced into straight-line routines.

Zeros are known while tracing, so one formula gives the cheap routine for a real gluon or a
two-component spinor. Sums stay unevaluated until they are needed, and so come out as chains of
fused multiply-adds.
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

# An operator and its arguments' positions, or a leaf: ("load", operand, component) from the
# workspace, ("input", operand, component) from the event, ("parameter", index), ("alpha_s",) or
# ("const", number).
Operation = tuple[Any, ...]
Shape = tuple[bool, ...]  # which real components can differ from zero; only those are stored
LEAVES = ("load", "input", "parameter", "alpha_s", "const")


@dataclass(frozen=True, eq=False)
class Routine:
    """A pure function from operands in the workspace to one value in it."""

    name: str
    operands: int
    operations: tuple[Operation, ...]
    results: tuple[int, ...]  # positions in `operations`
    shape: Shape

    @functools.cached_property
    def flops(self) -> int:
        return sum(operation[0] not in (*LEAVES, "neg", "sign") for operation in self.operations)


def written_out(
    operations: Sequence[Operation], first: Iterable[int], results: Iterable[int]
) -> tuple[tuple[Operation, ...], tuple[int, ...]]:
    """The operations `first` in that order, then the results, each after whatever it still needs."""
    kept: list[Operation] = []
    moved: dict[int, int] = {}

    def place(position: int) -> int:
        if position not in moved:
            kind, *arguments = operations[position]
            operation = (kind, *(arguments if kind in LEAVES else map(place, arguments)))
            moved[position] = len(kept)
            kept.append(operation)
        return moved[position]

    for position in first:
        place(position)
    placed = tuple(map(place, results))
    return tuple(kept), placed


class Trace:
    def __init__(self) -> None:
        self._positions: dict[Operation, int] = {}
        self._operands = 0

    def node(self, *operation: Any) -> int:
        return self._positions.setdefault(operation, len(self._positions))

    def number(self, value: float) -> Real:
        return Real(self, {(): value} if value else {})

    def leaf(self, *operation: Any) -> Real:
        return Real(self, {(self.node(*operation),): 1.0})

    def operand(self, shape: Shape, source: str = "load") -> list[Real]:
        """The components of the routine's next operand."""
        number, self._operands = self._operands, self._operands + 1
        return [
            self.leaf(source, number, sum(shape[:index])) if present else self.number(0)
            for index, present in enumerate(shape)
        ]

    def routine(self, name: str, results: Sequence[Real], keep_zeros: bool = False) -> Routine:
        """Keep what the results need, in the order traced, with each load at its first use."""
        shape = tuple(keep_zeros or bool(result) for result in results)
        roots = [result.node() for result in itertools.compress(results, shape)]
        traced = list(self._positions)
        needed = set(roots)
        for position in reversed(range(len(traced))):
            if position in needed and traced[position][0] not in LEAVES:
                needed.update(traced[position][1:])
        computed = [position for position in sorted(needed) if traced[position][0] not in LEAVES]
        return Routine(name, self._operands, *written_out(traced, computed, roots), shape)


@dataclass(frozen=True)
class Real:
    """A sum of terms, each a number times a product of up to two traced values."""

    trace: Trace
    terms: dict[tuple[int, ...], float]

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Real | float) -> Real:
        terms = dict(self.terms)
        added = other if isinstance(other, Real) else self.trace.number(other)
        for factors, coefficient in added.terms.items():
            terms[factors] = terms.get(factors, 0.0) + coefficient
        return Real(self.trace, {factors: c for factors, c in terms.items() if c})

    def __neg__(self) -> Real:
        return self * -1.0

    def __sub__(self, other: Real | float) -> Real:
        return self + -other

    def __mul__(self, other: Real | float) -> Real:
        if not self or not other:
            return self.trace.number(0)
        if not isinstance(other, Real):
            return Real(self.trace, {factors: c * other for factors, c in self.terms.items()})
        if list(other.terms) == [()]:
            return self * other.terms[()]
        if list(self.terms) == [()]:
            return other * self
        ((a, scale_a),), ((b, scale_b),) = self.held().terms.items(), other.held().terms.items()
        return Real(self.trace, {tuple(sorted(a + b)): scale_a * scale_b})

    def _chain(self, terms: list[tuple[tuple[int, ...], float]], total: int | None) -> int:
        """Add terms by their signs alone. Without a `total`, one of them must be positive."""
        for factors, sign in sorted(terms, key=lambda term: (term[1] < 0, len(term[0]))):
            if len(factors) == 2:
                value = self.trace.node("mul", *factors)
            else:
                value = factors[0] if factors else self.trace.node("const", 1.0)
            operator = "add" if sign > 0 else "sub"
            total = value if total is None else self.trace.node(operator, total, value)
        assert total is not None
        return total

    def held(self) -> Real:
        """The same number, computed now, once, for all later uses."""
        if not self or list(self.terms) == [()]:
            return self
        by_size = defaultdict(list)
        for factors, coefficient in self.terms.items():
            by_size[abs(coefficient)].append((factors, coefficient))
        scale = 1.0 if 1.0 in by_size else next(iter(by_size))
        total = None
        for size, terms in sorted(by_size.items(), key=lambda group: group[0] != scale):
            sign = 1.0 if any(c > 0 for _, c in terms) else -1.0
            part = self._chain([(factors, c * sign) for factors, c in terms], None)
            if total is None:
                total, scale = part, sign * size
            else:
                weight = self.trace.node("const", sign * size / scale)
                total = self.trace.node("add", total, self.trace.node("mul", weight, part))
        assert total is not None
        return Real(self.trace, {(total,): scale})

    def node(self) -> int:
        ((factors, scale),) = self.held().terms.items() or [((), 0.0)]
        if not factors:
            return self.trace.node("const", scale)
        if abs(scale) == 1:
            return factors[0] if scale > 0 else self.trace.node("neg", factors[0])
        return self.trace.node("mul", self.trace.node("const", scale), factors[0])

    def computed(self) -> Real:
        """As `held`, with its factor multiplied in."""
        return Real(self.trace, {(self.node(),): 1.0}) if self else self

    def apply(self, operator: str, *before: int) -> Real:
        return self.trace.leaf(operator, *before, self.node())

    def doubled(self) -> Real:
        """Twice this number, at the cost of one addition rather than a factor in every use."""
        return self.apply("add", self.node()) if self else self

    def inverse(self) -> Real:
        return self.apply("div", self.trace.node("const", 1.0))

    def sqrt(self) -> Real:
        return self.apply("sqrt")

    def sign(self) -> Real:
        """1 or -1, never 0."""
        return self.apply("sign")


def where_less(a: Real, b: Real, then: Real, otherwise: Real) -> Real:
    """`then` in the lanes where a < b."""
    return a.trace.leaf("where_less", *(number.node() for number in (a, b, then, otherwise)))


@dataclass(frozen=True)
class Complex:
    re: Real
    im: Real

    @classmethod
    def of(cls, real: Real) -> Complex:
        return cls(real, real * 0)

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.re + other.re, self.im + other.im)

    def __neg__(self) -> Complex:
        return self * -1.0

    def __sub__(self, other: Complex) -> Complex:
        return self + -other

    def __mul__(self, other: Complex | Real | float) -> Complex:
        if not isinstance(other, Complex):
            return Complex(self.re * other, self.im * other)
        return Complex(
            self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re
        )

    def times_i(self) -> Complex:
        return Complex(-self.im, self.re)

    def conjugate(self) -> Complex:
        return Complex(self.re, -self.im)

    def held(self) -> Complex:
        return Complex(self.re.held(), self.im.held())


def as_complex(components: Sequence[Real]) -> list[Complex]:
    return [Complex(*components[i : i + 2]) for i in range(0, len(components), 2)]


def as_real(numbers: Iterable[Complex]) -> list[Real]:
    return [part for number in numbers for part in (number.re, number.im)]
