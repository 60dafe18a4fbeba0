"""Build `hybrid` for a CPU: partition in place until a part fits the cache, then the network.

A partition costs one compare per key and halves the problem, where a stage of the network costs
as many steps as there are bits in the size. So the network is kept for the last few thousand keys.
"""

from typing import Any

import numba
from numba import int64

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import array_at, copy_bytes, external, helper, numba_ir
from kernelsweep.backends.python_call import array_function
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.kernels.sort.leaves import BlockSteps, leaf_sorter
from kernelsweep.kernels.sort.partition import VECTORS_PER_BLOCK, Partition
from kernelsweep.kernels.sort.vectors import KeyVectors
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

LEAF_VECTORS = 256
PIVOT_SAMPLE = 64
WORK_BYTES = 33 * 1024  # a leaf and a stack
UNCACHED_BYTES, AHEAD_BYTES = 2**19, 4096  # the hardware does not follow two ends that take turns
STACK_DEPTH = 64  # the larger part waits, so the stack grows only when the size has halved

split_key, split_vector, split_block = (
    external(name, int64(int64, int64, int64, int64))
    for name in ("split_key", "split_vector", "split_block")
)
encoded_key, prefetch_block = (
    external(name, int64(int64)) for name in ("encoded_key", "prefetch_block")
)


@helper
def _never(_start: int, _count: int, _work: int) -> bool:
    return False


class Quicksort:
    """numba functions of (start, count, seed, work), which is WORK_BYTES of scratch space."""

    def __init__(self, target: Target, key: KeyType) -> None:
        vectors = KeyVectors(key, target.lanes(key.bits))
        registers = 16 if target.has_avx512 else 8  # half of them hold keys
        size, top, bits = key.bytes, key.top, getattr(numba, f"int{key.bits}")
        sort_leaf, fewest = leaf_sorter(vectors, registers), PIVOT_SAMPLE
        vector = vectors.lanes * size
        block, leaf = VECTORS_PER_BLOCK * vector, LEAF_VECTORS * vectors.lanes

        @helper
        def partition(start: int, count: int, pivot: int, work: int) -> int:
            """Returns how many keys are below the pivot, and now come first."""
            left, right = start, start + count * size
            # Set both ends aside, to open a gap on each side of what is still to be read.
            tail = block + count * size % block
            copy_bytes(work, left, block)
            copy_bytes(work + block, right - tail, tail)
            unread, unread_end = left + block, right - tail
            while unread < unread_end:
                if unread - left <= right - unread_end:
                    source, unread = unread, unread + block
                else:
                    source = unread_end = unread_end - block
                if unread_end - unread > UNCACHED_BYTES:
                    prefetch_block(source + (AHEAD_BYTES if source < unread else -AHEAD_BYTES))
                lows = split_block(source, left, right, pivot)
                left, right = left + lows, right - block + lows
            # Single keys first, so that the last vector fills the gap exactly.
            vectors_end = work + (block + tail) // vector * vector
            for source in range(vectors_end, work + block + tail, size):
                lows = split_key(source, left, right, pivot)
                left, right = left + lows, right - size + lows
            for source in range(work, vectors_end, vector):
                lows = split_vector(source, left, right, pivot)
                left, right = left + lows, right - vector + lows
            return (left - start) // size

        @helper
        def median(a: int, b: int, c: int) -> int:
            return max(min(a, b), min(max(a, b), c))

        @helper
        def choose_pivot(start: int, count: int, seed: int, work: int) -> int:
            """From scattered keys, so that no pattern in the input leads to bad pivots for long."""
            if count >= 4 * leaf:
                sample, keys = array_at(work, fewest, bits), array_at(start, count, bits)
                for index in range(fewest):
                    seed = seed * 6364136223846793005 + 1442695040888963407  # Knuth's generator
                    sample[index] = keys[(seed >> 16 & 2**47 - 1) % count]
                sort_leaf(work, work, fewest, work + fewest * size)
                return encoded_key(work + fewest // 2 * size)
            step = count // 9 * size
            at = (
                start
                + (seed * 6364136223846793005 >> 33 & 2**30 - 1) * (count // 9) // 2**30 * size
            )
            return median(
                median(encoded_key(at), encoded_key(at + 3 * step), encoded_key(at + 6 * step)),
                median(
                    encoded_key(at + step), encoded_key(at + 4 * step), encoded_key(at + 7 * step)
                ),
                median(
                    encoded_key(at + 2 * step),
                    encoded_key(at + 5 * step),
                    encoded_key(at + 8 * step),
                ),
            )

        @helper
        def divide(start: int, count: int, seed: int, work: int) -> tuple[int, int]:
            """The keys before the first index and from the second on are left to sort."""
            pivot = choose_pivot(start, count, seed, work)
            lows = partition(start, count, pivot, work)
            if lows:
                return lows, lows
            # The pivot is the smallest key, so its copies are finished once they come first.
            return 0, count if pivot == top else partition(start, count, pivot + 1, work)

        @helper
        def split(start: int, count: int, seed: int, work: int) -> None:
            """One division of more keys than a leaf holds, for threads to share out."""
            bounds = divide(start, count, seed, work)
            result = array_at(work, 2, int64)
            result[0], result[1] = bounds

        self.vectors, self.leaf = vectors, leaf
        self.block_steps = str(BlockSteps(vectors, registers).module)
        self._divide: Any = divide
        self.split: Any = split
        self.sort_leaf: Any = sort_leaf

    def sorter(self, shortcut: Any = _never) -> Any:
        """shortcut(start, count, work) is offered each part above a leaf, and says if it has sorted it."""
        divide, sort_leaf, leaf, size = (
            self._divide,
            self.sort_leaf,
            self.leaf,
            self.vectors.key.bytes,
        )

        @helper
        def sort(start: int, count: int, seed: int, work: int) -> None:
            stack: Any = array_at(work + WORK_BYTES - 16 * STACK_DEPTH, 2 * STACK_DEPTH, int64)
            depth = 0
            while True:
                while count > leaf and not shortcut(start, count, work):
                    seed += 1
                    lows, first_high = divide(start, count, seed, work)
                    high_start, highs = start + first_high * size, count - first_high
                    if lows < highs:
                        stack[depth], stack[depth + 1], count = high_start, highs, lows
                    else:
                        stack[depth], stack[depth + 1] = start, lows
                        start, count = high_start, highs
                    depth += 2
                if 1 < count <= leaf:
                    sort_leaf(start, start, count, work)
                if not depth:
                    return
                depth -= 2
                start, count = stack[depth], stack[depth + 1]

        return sort


def compile_sort(
    target: Target, quick: Quicksort, whole: Any, steps: Partition, work_bytes: int
) -> Artefact:
    """whole(source, out, count, seed, work) becomes a Python function of two arrays. `split` is for threads."""
    once = quick.split

    def sort_into(source: int, out: int, count: int, work: int) -> None:
        whole(source, out, count, source ^ work, work)  # addresses are random enough for a seed

    def split(start: int, count: int, seed: int, work: int) -> None:
        once(start, count, seed, work)

    sources = [numba_ir(function, *[int64] * 4) for function in (sort_into, split)]
    sources += [
        quick.block_steps,
        str(steps.module),
        array_function("sort_arrays", "sort_into", work_bytes),
    ]
    artefact = compile_object(
        sources, ["sort_arrays", "split"], target, vectorise=bool(target.vector_bits)
    )
    return artefact.with_facts(work_bytes=work_bytes)


def build(target: Target, dtype: str) -> Artefact:
    key = KeyType(dtype)
    quick, size = Quicksort(target, key), key.bytes
    quicksort = quick.sorter()

    @helper
    def sort(source: int, out: int, count: int, seed: int, work: int) -> None:
        copy_bytes(out, source, count * size * (out != source))
        quicksort(out, count, seed, work)

    return compile_sort(
        target, quick, sort, Partition(quick.vectors, target.has_avx512), WORK_BYTES
    )
