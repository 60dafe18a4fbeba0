"""Exact SU(3) colour: structures as words of legs, and the sum over colours of their squares.

A word is a product of colour matrices, normalised to Tr(t^a t^b) = delta^ab. A gluon is a matrix,
a ket a column and a bar a row, so the stretch from a bar to the next ket is a number: a chain.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from kernelsweep.kernels.me.algebra import Real

N = 3
Letter = tuple[str, int]  # "gluon", "ket" or "bar", and the leg
Word = tuple[Letter, ...]


class Flow(NamedTuple):
    """Closed chains times an open word. In a whole amplitude the word is empty, or a trace."""

    chains: tuple[Word, ...] = ()
    word: Word = ()


def multiply(*factors: Flow) -> Flow:
    chains = [chain for factor in factors for chain in factor.chains]
    word: list[Letter] = []
    opened = None
    for letter in itertools.chain.from_iterable(factor.word for factor in factors):
        if letter[0] == "bar":
            opened = len(word)
        word.append(letter)
        if letter[0] == "ket" and opened is not None:
            chains.append(tuple(word[opened:]))
            del word[opened:]
            opened = None
    return Flow(tuple(sorted(chains)), tuple(word))


def trace(flow: Flow) -> Flow:
    """Join the ends of a non-empty word."""
    start = flow.word.index(min(flow.word))  # "bar" sorts first, so any chain closes
    return multiply(Flow(flow.chains, flow.word[start:] + flow.word[:start]))


def _successors(flow: Flow) -> dict[int, int]:
    """For each leg with a column index, the leg whose row index it is summed with."""
    words = (*flow.chains, flow.word + flow.word[:1])
    return {a[1]: b[1] for word in words for a, b in itertools.pairwise(word)}


@functools.cache
def _overlap(a: tuple[tuple[int, int], ...], b: tuple[tuple[int, int], ...], gluons: int) -> int:
    """Count colour loops for each way to replace gluons, legs 0 to gluons - 1, by their U(1) part.

    Returns the overlap times N**gluons, which is a whole number.
    """
    total = 0
    for removed in itertools.product((False, True), repeat=gluons):
        forward, backward = dict(a), dict(b)
        loops = 0
        for gluon in itertools.compress(range(gluons), removed):
            for links in (forward, backward):
                following = links.pop(gluon)
                loops += following == gluon
                links.update({leg: following for leg, to in links.items() if to == gluon})
        back = {to: leg for leg, to in backward.items()}
        while forward:
            leg = next(iter(forward))
            loops += 1
            while leg in forward:
                leg = back[forward.pop(leg)]
        total += (-1) ** sum(removed) * N ** (loops + gluons - sum(removed))
    return total


def overlap(a: Flow, b: Flow) -> Fraction:
    """The sum over all colours of a times the conjugate of b."""
    letters = [letter for word in (*a.chains, a.word) for letter in word]
    # Numbered by their place in a, most pairs are the same pair.
    letters.sort(key=lambda letter: letter[0] != "gluon")
    number = {leg: place for place, (_, leg) in enumerate(letters)}
    first, second = (
        tuple(sorted((number[leg], number[to]) for leg, to in _successors(flow).items()))
        for flow in (a, b)
    )
    gluons = sum(kind == "gluon" for kind, _ in letters)
    return Fraction(_overlap(first, second, gluons), N**gluons)


def _relabel(swaps: Sequence[tuple[Letter, Letter]], reverse: bool) -> Callable[[Flow], Flow]:
    image = dict(swaps) | {b: a for a, b in swaps}

    def of_word(word: Word) -> Word:
        return tuple(image.get(letter, letter) for letter in (word[::-1] if reverse else word))

    def of_flow(flow: Flow) -> Flow:
        moved = Flow(tuple(sorted(map(of_word, flow.chains))), of_word(flow.word))
        return trace(moved) if moved.word else moved

    return of_flow


def _symmetries(flows: Sequence[Flow]) -> Iterator[list[int]]:
    """Commuting, self-inverse permutations of the flows that leave every overlap as it is."""
    letters = sorted(letter for word in (*flows[0].chains, flows[0].word) for letter in word)
    gluons, kets, bars = ([x for x in letters if x[0] == kind] for kind in ("gluon", "ket", "bar"))
    candidates = [_relabel([pair], False) for pair in zip(gluons[::2], gluons[1::2], strict=False)]
    candidates.append(_relabel(list(zip(kets, bars, strict=True)), True))  # charge conjugation
    if len(kets) > 1:
        candidates.append(_relabel([(kets[0], kets[1]), (bars[0], bars[1])], False))
    place = {flow: index for index, flow in enumerate(flows)}
    for candidate in candidates:
        images = list(map(candidate, flows))
        if all(image in place for image in images):
            yield [place[image] for image in images]


Vector = dict[int, Fraction]  # a combination of flows


@dataclass(frozen=True)
class _Coordinate:
    """The weight of `vector` in the amplitude: that of one flow, or a sum or difference of two."""

    vector: Vector
    flow: int = -1
    parts: "tuple[_Coordinate, _Coordinate, int] | None" = None

    def value(self, amplitudes: Sequence[Real]) -> Real:
        if self.parts is None:
            return amplitudes[self.flow]
        a, b, sign = self.parts
        return (a.value(amplitudes) + b.value(amplitudes) * sign).held()


def _split(block: list[_Coordinate], symmetry: list[int]) -> list[list[_Coordinate]]:
    """The block's even and odd halves under a symmetry, which do not interfere."""
    halves: dict[int, list[_Coordinate]] = {1: [], -1: []}
    owner = {flow: coordinate for coordinate in block for flow in coordinate.vector}
    for a in block:
        flow = min(a.vector)
        b = owner[symmetry[flow]]
        relative = int(a.vector[flow] / b.vector[symmetry[flow]])
        if b is a:
            halves[relative].append(a)
        elif flow < min(b.vector):
            for parity, half in halves.items():
                sign = parity * relative
                vector = {f: c / 2 for f, c in a.vector.items()}
                vector |= {f: c * sign / 2 for f, c in b.vector.items()}
                half.append(_Coordinate(vector, parts=(a, b, sign)))
    return [half for half in halves.values() if half]


class ColourSum:
    """The quadratic form of the flows' amplitudes, block-diagonalised and written as squares.

    Each symmetry costs one addition per flow and halves the multiplications: 120 flows take
    1,440 operations instead of 7,380.
    """

    def __init__(self, flows: Sequence[Flow]) -> None:
        blocks = [[_Coordinate({index: Fraction(1)}, index) for index in range(len(flows))]]
        for symmetry in _symmetries(flows):
            blocks = [half for block in blocks for half in _split(block, symmetry)]
        between = functools.cache(lambda i, j: overlap(flows[i], flows[j]))

        def product(a: Vector, b: Vector) -> Fraction:
            # Within a block, every flow of a contributes as much as its first.
            first = min(a)
            return len(a) * a[first] * sum(c * between(first, f) for f, c in b.items())

        self._squares: list[tuple[Fraction, list[tuple[Fraction, _Coordinate]]]] = []
        for block in blocks:
            gram = [[product(a.vector, b.vector) for b in block] for a in block]
            for i, row in enumerate(gram):  # LDL^T, exact, so that dependent flows drop out
                if row[i]:
                    combination = [(row[j] / row[i], block[j]) for j in range(i, len(block))]
                    self._squares.append((row[i], combination))
                    for j in range(i + 1, len(block)):
                        gram[j] = [
                            g - r * row[j] / row[i] for g, r in zip(gram[j], row, strict=True)
                        ]

    def __call__(self, amplitudes: Sequence[Real]) -> Real:
        """For the real parts of the amplitudes, or for the imaginary parts."""
        total = zero = amplitudes[0] * 0
        for weight, combination in self._squares:
            terms = (coordinate.value(amplitudes) * float(c) for c, coordinate in combination)
            root = sum(terms, zero).held()
            total = (total + root * root * float(weight)).held()
        return total
