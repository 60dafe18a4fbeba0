"""Sort a part that fits the first-level cache: each block in registers, and then bitonic merges.

Keys past the end would be the greatest and never move, so their comparisons are left out. Only the last
block is padded.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import int64

from kernelsweep.backends.compile_numba import array_at, copy_bytes, external, helper
from kernelsweep.backends.ir import I64, shuffle
from kernelsweep.kernels.sort.registers import RegisterNetwork, merging_masks
from kernelsweep.kernels.sort.steps import Steps
from kernelsweep.kernels.sort.vectors import KeyVectors, ordered

sort_whole, sort_half, sort_quarter, finish_block = (
    external(name, int64(int64, int64, int64))
    for name in ("sort_whole", "sort_half", "sort_quarter", "finish_block")
)
order_blocks, order_mirrored = (
    external(name, int64(int64, int64)) for name in ("order_blocks", "order_mirrored")
)


class BlockSteps(Steps):
    """Between a block's first sort and its last step, its keys are encoded."""

    def __init__(self, vectors: KeyVectors, registers: int) -> None:
        super().__init__(vectors)
        for name, share in (("sort_whole", 1), ("sort_half", 2), ("sort_quarter", 4)):
            function, b = self._define(name, 3, inline=False)  # (source, out, whether to decode)
            loaded = [self._encoded(b, function.args[0], i) for i in range(registers // share)]
            self._finish(b, RegisterNetwork(b, loaded).sorted())
        function, b = self._define("finish_block", 3, inline=False)
        loaded = [self._load(b, function.args[0], i) for i in range(registers)]
        self._finish(b, RegisterNetwork(b, loaded).run(merging_masks(registers * vectors.lanes)))
        for name in ("order_blocks", "order_mirrored"):
            function, b = self._define(name, 2)
            low, high = function.args
            for i in range(registers):
                j = i if name == "order_blocks" else registers - 1 - i
                other = self._load(b, high, j)
                # All of the upper half keeps its lanes reversed, which no later step minds.
                if name == "order_mirrored" and vectors.lanes > 1:
                    other = shuffle(b, other, other, range(vectors.lanes)[::-1])
                lesser, greater = ordered(b, self._load(b, low, i), other)
                self._put(b, lesser, low, i)
                self._put(b, greater, high, j)
            b.ret(I64(0))

    def _finish(self, b: ir.IRBuilder, block: list[ir.Value]) -> None:
        _, out, decodes = b.function.args
        with b.if_else(b.icmp_signed("!=", decodes, I64(0))) as branches:
            for branch, decoded in zip(branches, (True, False), strict=True):
                with branch:
                    for i, keys in enumerate(block):
                        self._put(b, self._vectors.decoded(b, keys) if decoded else keys, out, i)
        b.ret(I64(0))


def leaf_sorter(vectors: KeyVectors, registers: int) -> Any:
    """A numba function of (source, out, count, work). The work space holds whole blocks."""
    size, bits, top, padding = (
        vectors.key.bytes,
        getattr(numba, f"int{vectors.key.bits}"),
        vectors.key.top,
        vectors.key.padding,
    )
    block = registers * vectors.lanes * size

    @helper
    def fill(start: int, length: int, key: int) -> None:
        keys = array_at(start, length // size, bits)
        for i in range(length // size):
            keys[i] = key

    @helper
    def sort_tail(source: int, length: int, spare: int, decodes: bool) -> None:
        part = block // 4 if 4 * length <= block else block // 2 if 2 * length <= block else block
        if not decodes:
            fill(spare, block, top)
        fill(spare, part, padding)
        copy_bytes(spare, source, length)
        if part == block:
            sort_whole(spare, spare, decodes)
        elif 2 * part == block:
            sort_half(spare, spare, decodes)
        else:
            sort_quarter(spare, spare, decodes)

    @helper
    def sort_leaf(source: int, out: int, count: int, work: int) -> None:
        length = count * size
        whole = length // block * block
        if length == block:
            sort_whole(source, out, True)
            return
        for at in range(0, whole, block):
            sort_whole(source + at, work + at, False)
        if whole < length:
            sort_tail(source + whole, length - whole, work + whole, not whole)
        run = block
        while run < length:
            for first in range(0, length - run, 2 * run):
                end = min(first + 2 * run, length)
                for at in range(first + run, end, block):
                    order_mirrored(work + 2 * (first + run) - at - block, work + at)
                gap = run // 2
                while gap >= block:
                    for at in range(first + gap, end, block):
                        if at & gap:
                            order_blocks(work + at - gap, work + at)
                    gap //= 2
                is_last = 2 * run >= length
                for at in range(first, end, block):
                    finish_block(work + at, (out if is_last and at < whole else work) + at, is_last)
            run *= 2
        copy_bytes(out + whole, work + whole, length - whole)

    return sort_leaf
