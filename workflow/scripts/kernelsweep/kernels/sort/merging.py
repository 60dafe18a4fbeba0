"""Runs in order: finding them, mending one that is nearly so, and merging two."""

from typing import Any

import numba
from numba import int64

from kernelsweep.backends.compile_numba import array_at, copy_bytes, external, helper
from kernelsweep.kernels.sort.hybrid import encoded_key
from kernelsweep.kernels.sort.scans import VECTORS_PER_STEP
from kernelsweep.kernels.sort.vectors import KeyVectors

count_above = external("count_above", int64(int64, int64))
set_aside, merge_block = (
    external(name, int64(int64, int64, int64)) for name in ("set_aside", "merge_block")
)


class Merging:
    """numba functions on addresses. Lengths are in bytes."""

    def __init__(self, vectors: KeyVectors) -> None:
        size, bits = vectors.key.bytes, getattr(numba, f"int{vectors.key.bits}")
        padding, vector = vectors.key.padding, vectors.lanes * size
        block = VECTORS_PER_STEP * vector

        @helper
        def move_key(to: int, source: int) -> None:
            array_at(to, 1, bits)[0] = array_at(source, 1, bits)[0]

        @helper
        def run_length(start: int, length: int, falls: bool) -> int:
            """Of the keys at the start that never fall, or that never rise."""
            first, second, done = start + size * falls, start + size * (not falls), 0
            while done + block < length and not count_above(first + done, second + done):
                done += block
            while done + size < length and encoded_key(first + done) <= encoded_key(second + done):
                done += size
            return done + size

        @helper
        def copy_run(to: int, source: int, length: int, falls: bool) -> None:
            """So that it rises. The two places are the same, or do not overlap."""
            count = length // size
            new, old = array_at(to, count, bits), array_at(source, count, bits)
            if not falls:
                copy_bytes(to, source, length * (to != source))
            elif to == source:
                low, high = (
                    array_at(to, count // 2, bits),
                    array_at(to + length - count // 2 * size, count // 2, bits),
                )
                for i in range(count // 2):
                    j = numba.uint64(count // 2 - 1 - i)
                    low[i], high[j] = high[j], low[i]
            else:
                for i in range(count):
                    new[i] = old[numba.uint64(count - 1 - i)]

        @helper
        def padded(source: int, length: int, spare: int) -> int:
            keys = array_at(spare, block // size, bits)
            for i in range(block // size):
                keys[i] = padding
            copy_bytes(spare, source, min(length, block))
            return spare

        @helper
        def merge(a: int, a_length: int, out: int, length: int, work: int) -> None:
            """The other run lies at the end of `out`, and is never overtaken."""
            b, a_end, end = out + a_length, a + a_length, out + length
            held, spare, last = work, work + block, work + 2 * block
            padded(a, a_length, spare)
            for offset in range(0, block, size):
                array_at(held + offset, 1, bits)[0] = encoded_key(spare + offset)
            a += block
            while a + block <= a_end and b + block <= end:
                takes_a = encoded_key(a) <= encoded_key(b)
                merge_block(held, a if takes_a else b, out)
                a, b, out = a + block * takes_a, b + block * (not takes_a), out + block
            while out < end:
                takes_a = b >= end or (a < a_end and encoded_key(a) <= encoded_key(b))
                source, left = (a, a_end - a) if takes_a else (b, end - b)
                source = source if left >= block else padded(source, max(0, left), spare)
                merge_block(held, source, out if out + block <= end else last)
                if out + block > end:
                    copy_bytes(out, last, end - out)
                a, b, out = a + block * takes_a, b + block * (not takes_a), out + block

        @helper
        def falls_among(start: int, length: int, blocks: int) -> int:
            """How many keys are above the next one, in that many blocks at even distances."""
            step, total = (length - size - block) // size // (blocks - 1) * size, 0
            for i in range(blocks):
                total += count_above(start + i * step, start + i * step + size)
            return total

        @helper
        def mend(source: int, out: int, length: int, aside: int, room: int) -> int:
            """Sets aside the keys that are out of place, and leaves the rest in order at the end of `out`.

            Returns their length. If they outgrow the room it returns -1, with all keys in `out`.
            """
            move_key(out, source)
            read, kept = size, size
            while read + vector < length and read - kept + vector <= room:
                kept += set_aside(source + read, out + kept, aside + read - kept)
                read += vector
            moved = read - kept
            copy_bytes(out + kept, source + read, length - read)
            # What is still out of order goes in pairs (Levcopoulos and Petersson, 1991), from the top down.
            unread, top = out + length - moved, out + length
            while unread > out and moved + vector + 2 * size <= room:
                fits = top == out + length or encoded_key(unread - size) <= encoded_key(top)
                if not fits:
                    move_key(aside + moved, unread - size)
                    move_key(aside + moved + size, top)
                    unread, top, moved = unread - size, top + size, moved + 2 * size
                    continue
                end = unread
                unread -= size
                while unread - block >= out and not count_above(
                    unread - block, unread - block + size
                ):
                    unread -= block
                while unread > out and encoded_key(unread - size) <= encoded_key(unread):
                    unread -= size
                top -= end - unread
                copy_bytes(top, unread, end - unread)
            if unread > out:
                copy_bytes(unread, aside, moved)
                return -1
            return moved

        self.block = block
        self.run_length: Any = run_length
        self.copy_run: Any = copy_run
        self.merge: Any = merge
        self.falls_among: Any = falls_among
        self.mend: Any = mend
