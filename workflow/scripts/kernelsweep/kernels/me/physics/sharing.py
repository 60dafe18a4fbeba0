"""Close two currents once, however many colour flows hold their product."""

import functools
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from kernelsweep.kernels.me.physics.recursion import Current, Currents, Term

_Sum = tuple[tuple[Fraction, Term], ...]
MOST_INLINED_TERMS = 2


def _expanded(term: Term) -> _Sum:
    """A product with a sum of other currents is the sum of their products."""
    for side, current in enumerate(term.children):
        if current.terms and current.terms[0][1].vertex == "same":
            before, after = term.children[:side], term.children[side + 1 :]
            return tuple(
                (w, Term(term.vertex, (*before, *t.children, *after))) for w, t in current.terms
            )
    return ((Fraction(1), term),)


def with_shared_products(amplitudes: Currents) -> Currents:
    distinct = dict.fromkeys(current for _, current in amplitudes.values())
    uses = Counter(term for current in distinct for _, term in current.terms)
    legs = next(iter(distinct)).legs

    @functools.cache
    def apart(terms: _Sum) -> Term:
        return Term("same", (Current(-1, "amplitude", legs, 0, terms),))

    def shared(term: Term) -> _Sum:
        parts = _expanded(term)
        if any(uses[part] < 2 for _, part in parts):
            return ((Fraction(1), term if uses[term] < 2 else apart(((Fraction(1), term),))),)
        parts = tuple((weight, apart(((Fraction(1), part),))) for weight, part in parts)
        return parts if len(parts) <= MOST_INLINED_TERMS else ((Fraction(1), apart(parts)),)

    new = {
        current: replace(
            current, terms=tuple((w * v, part) for w, t in current.terms for v, part in shared(t))
        )
        for current in distinct
    }
    return {flow: (factor, new[current]) for flow, (factor, current) in amplitudes.items()}
