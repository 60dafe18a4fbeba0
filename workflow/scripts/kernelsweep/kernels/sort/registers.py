"""A bitonic network on keys that stay in vector registers.

Each lane has a label: the index that its key stands for. A step compares labels that differ by a mask,
and shuffles only if those do not face each other already. Nothing is shuffled back: the labels follow.
"""

import itertools
from collections.abc import Iterator, Sequence

from llvmlite import ir

from kernelsweep.backends.ir import shuffle
from kernelsweep.kernels.sort.vectors import ordered

_Labels = list[list[int]]


def merging_masks(count: int) -> list[int]:
    """The steps that sort a bitonic sequence."""
    return [count >> step for step in range(1, count.bit_length())]


def _odd_even_pairs(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's other network, which is shorter, but no good across lanes."""
    for run in merging_masks(count)[::-1]:
        for gap in merging_masks(2 * run):
            for start in range(gap % run, count - gap, 2 * gap):
                for i in range(start, start + gap):
                    if i // (2 * run) == (i + gap) // (2 * run):
                        yield i, i + gap


def _facing(labels: _Labels, mask: int, mate: int) -> list[tuple[int, int, list[int]]]:
    """Pairs of registers for a step, with the labels that the first must hold to face the second."""
    home = {label: register for register, own in enumerate(labels) for label in own}
    pairs = []
    for a, own in enumerate(labels):
        b = home[own[0] ^ mask]
        if a < b:
            pairs.append((a, b, own))
        elif a == b and not a & mate:  # half of its lanes change places with half of its mate's
            bit, other = 1 << own.index(own[0] ^ mask).bit_length() - 1, labels[a | mate]
            pairs.append(
                (a, a | mate, [other[i ^ bit] if i & bit else own[i] for i in range(len(own))])
            )
    return pairs


def _after(labels: _Labels, mask: int, mate: int) -> _Labels:
    new = list(labels)
    for a, b, first in _facing(labels, mask, mate):
        new[a], new[b] = ([pick(label, label ^ mask) for label in first] for pick in (min, max))
    return new


def _free_steps(labels: _Labels, masks: Sequence[int]) -> int:
    """How many of the next steps compare different registers."""
    for count, mask in enumerate(masks):
        if labels[0][0] ^ mask in labels[0]:
            return count
        labels = _after(labels, mask, 1)
    return len(masks)


class RegisterNetwork:
    def __init__(self, b: ir.IRBuilder, vectors: Sequence[ir.Value]) -> None:
        """There are two or more, and a power of two."""
        self._b, self._vectors = b, list(vectors)
        self._lanes = lanes = getattr(vectors[0].type, "count", 1)
        self._labels = [list(range(r * lanes, (r + 1) * lanes)) for r in range(len(vectors))]

    def _gathered(self, a: int, b: int, wanted: list[int]) -> ir.Value:
        for register in (a, b):
            if wanted == self._labels[register]:
                return self._vectors[register]
        lanes = list(map((self._labels[a] + self._labels[b]).index, wanted))
        return shuffle(self._b, self._vectors[a], self._vectors[b], lanes)

    def _in_order(self) -> list[ir.Value]:
        for low in merging_masks(self._lanes):
            if self._labels[0][0] ^ low in self._labels[0]:
                continue
            for a, b, _ in _facing(self._labels, low, 0):
                both = self._labels[a] + self._labels[b]
                high = 1 << (min(both) ^ max(both)).bit_length() - 1
                halves = [
                    sorted(label for label in both if label & high == side) for side in (0, high)
                ]
                self._vectors[a], self._vectors[b] = [self._gathered(a, b, half) for half in halves]
                self._labels[a], self._labels[b] = halves
        order = sorted(range(len(self._labels)), key=lambda r: min(self._labels[r]))
        return [self._gathered(r, r, sorted(self._labels[r])) for r in order]

    def run(self, masks: Sequence[int]) -> list[ir.Value]:
        """Returns the vectors in the order of their keys."""
        mate = 1
        for number, mask in enumerate(masks):
            if not _free_steps(self._labels, [mask]):
                mates = [mate, *merging_masks(len(self._labels))]  # the last one, if none is better
                mate = max(
                    mates,
                    key=lambda m: _free_steps(_after(self._labels, mask, m), masks[number + 1 :]),
                )
            for a, b, first in _facing(self._labels, mask, mate):
                sides = [
                    self._gathered(a, b, own) for own in (first, [label ^ mask for label in first])
                ]
                self._vectors[a], self._vectors[b] = ordered(self._b, *sides)
            self._labels = _after(self._labels, mask, mate)
        return self._in_order()

    def sorted(self) -> list[ir.Value]:
        """Each lane is sorted by itself first, which takes no shuffle."""
        count, vectors = len(self._vectors), self._vectors
        self._labels = [list(range(r, count * self._lanes, count)) for r in range(count)]
        for a, b in _odd_even_pairs(count):
            vectors[a], vectors[b] = ordered(self._b, vectors[a], vectors[b])
        runs = (count * lanes for lanes in merging_masks(self._lanes)[::-1])
        return self.run([*itertools.chain(*([2 * run - 1, *merging_masks(run)] for run in runs))])
