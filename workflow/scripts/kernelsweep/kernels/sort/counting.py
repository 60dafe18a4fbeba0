"""Keys that repeat: count them, sort only the others, and write the counted ones back in between.

A tally is a row of (encoded value, count) for each value, in rising order.
"""

from typing import Any

import numba
from numba import int64, uint64

from kernelsweep.backends.compile_numba import array_at, copy_bytes, external, helper
from kernelsweep.kernels.sort.hybrid import encoded_key
from kernelsweep.kernels.sort.scans import COUNTED_VALUES, SAMPLE
from kernelsweep.kernels.sort.vectors import KeyVectors

MOST_MISSES = 10  # keys of the sample that are alone of their value, before the search ends
count_two, count_values = (
    external(name, int64(*[int64] * 4)) for name in ("count_two", "count_values")
)
equal_in_sample = external("equal_in_sample", int64(int64, int64))
ones, trailing_zeros = (external(name, int64(int64)) for name in ("ones", "trailing_zeros"))
decoded_key = external("decoded_key", int64(int64))


class Counting:
    """numba functions on addresses. Lengths are in bytes."""

    def __init__(self, vectors: KeyVectors) -> None:
        size, bits, lanes = (
            vectors.key.bytes,
            getattr(numba, f"int{vectors.key.bits}"),
            vectors.lanes,
        )
        vector = lanes * size

        @helper
        def draw(source: int, length: int, sample: int) -> None:
            """Encoded keys, at places that no period of the input follows."""
            keys, count = array_at(sample, SAMPLE, bits), uint64(min(length // size, 2**32))
            for i in range(SAMPLE):
                fraction = uint64(i * 0x9E3779B9) & uint64(2**32 - 1)  # the golden ratio
                keys[i] = encoded_key(source + int64(fraction * count >> uint64(32)) * size)

        @helper
        def frequent(sample: int, tally: int) -> tuple[int, int]:
            """Finds values that repeat in the sample. Returns their number, and that of their copies in it."""
            keys, rows = array_at(sample, SAMPLE, bits), array_at(tally, (COUNTED_VALUES, 2), int64)
            unseen, found, covered, misses = -1, 0, 0, 0
            while unseen and found < COUNTED_VALUES and misses < MOST_MISSES:
                value = keys[uint64(trailing_zeros(unseen))]
                equal = equal_in_sample(sample, value)
                repeats = ones(equal) > 1
                rows[found, 1], unseen = value, unseen & ~equal
                found, misses, covered = (
                    found + repeats,
                    misses + (not repeats),
                    covered + ones(equal) * repeats,
                )
            for i in range(found):
                rank = 0
                for j in range(found):
                    rank += rows[j, 1] < rows[i, 1]
                rows[rank, 0] = rows[i, 1]
            return found, covered

        @helper
        def count_few(
            source: int, out: int, length: int, tally: int, values: int, work: int
        ) -> int:
            """Fills in the tally's counts, moves the other keys to `out`, and returns their length."""
            rows, table = (
                array_at(tally, (values, 2), int64),
                array_at(work, (2, COUNTED_VALUES, lanes), bits),
            )
            for i in range(COUNTED_VALUES):
                key = decoded_key(rows[min(i, values - 1), 0])
                for lane in range(lanes):
                    table[0, i, lane] = key
            whole = length // vector * vector
            others = (
                count_two(source, whole, out, work)
                if values <= 2
                else count_values(source, whole, out, work)
            )
            for i in range(values):
                total = 0
                for lane in range(lanes):
                    total += table[1, i, lane]
                rows[i, 1] = total
            for offset in range(whole, length, size):
                value, is_other = encoded_key(source + offset), True
                for i in range(values):
                    rows[i, 1] += value == rows[i, 0]
                    is_other &= value != rows[i, 0]
                array_at(out + others, 1, bits)[0] = array_at(source + offset, 1, bits)[0]
                others += size * is_other
            return others

        @helper
        def span(sample: int) -> tuple[int, int]:
            keys = array_at(sample, SAMPLE, bits)
            least = most = keys[0]
            for i in range(SAMPLE):
                least, most = min(least, keys[i]), max(most, keys[i])
            return int64(least), int64(most)

        @helper
        def count_range(
            source: int, out: int, length: int, tally: int, least: int, values: int
        ) -> int:
            """As count_few, for each value from the least on."""
            rows, counts = (
                array_at(tally, (values, 2), int64),
                array_at(tally, values, numba.uint32),
            )
            for i in range(values):
                counts[i] = 0
            others = 0
            for offset in range(0, length, size):
                index = uint64(encoded_key(source + offset)) - uint64(least)
                if index < uint64(values):
                    counts[index] += 1
                else:
                    array_at(out + others, 1, bits)[0] = array_at(source + offset, 1, bits)[0]
                    others += size
            for i in range(values - 1, -1, -1):
                count = counts[i]
                rows[i, 0], rows[i, 1] = least + i, count
            return others

        @helper
        def write_back(out: int, others: int, length: int, tally: int, values: int) -> None:
            """The others are in order at the start of `out`."""
            rows, end = array_at(tally, (values, 2), int64), out + length
            for i in range(values - 1, -1, -1):
                value, count = rows[i, 0], rows[i, 1]
                if others and encoded_key(out + others - size) > value:
                    low, high = 0, others // size - 1
                    while low < high:
                        middle = (low + high) // 2
                        is_above = encoded_key(out + middle * size) > value
                        low, high = (
                            (low if is_above else middle + 1),
                            (middle if is_above else high),
                        )
                    end -= others - low * size
                    copy_bytes(end, out + low * size, others - low * size)
                    others = low * size
                end -= count * size
                copies, key = array_at(end, count, bits), decoded_key(value)
                for j in range(count):
                    copies[j] = key

        self.draw: Any = draw
        self.frequent: Any = frequent
        self.count_few: Any = count_few
        self.span: Any = span
        self.count_range: Any = count_range
        self.write_back: Any = write_back
