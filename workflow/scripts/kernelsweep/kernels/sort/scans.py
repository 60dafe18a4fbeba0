"""The vector steps with which `adaptive` makes use of order and of repeats, as LLVM IR.

Addresses are integers. A block is VECTORS_PER_STEP vectors.
"""

from llvmlite import ir

from kernelsweep.backends.ir import I64, loop
from kernelsweep.kernels.sort.partition import Partition
from kernelsweep.kernels.sort.registers import RegisterNetwork, merging_masks
from kernelsweep.kernels.sort.vectors import KeyVectors

VECTORS_PER_STEP = 4
SAMPLE = 64  # keys, so that a word has a bit for each
COUNTED_VALUES = 8  # with their counts, they take 16 registers


class Scans(Partition):
    def __init__(self, vectors: KeyVectors, has_compress: bool) -> None:
        super().__init__(vectors, has_compress)
        function, b = self._define("ones", 1)
        b.ret(b.ctpop(function.args[0]))
        function, b = self._define("trailing_zeros", 1)
        b.ret(b.cttz(function.args[0], ir.IntType(1)(1)))
        self._define_count_above()
        self._define_set_aside()
        self._define_equal_in_sample()
        self._define_count_values("count_two", 2)
        self._define_count_values("count_values", COUNTED_VALUES)
        self._define_merge_block()

    def _append(self, b: ir.IRBuilder, keys: ir.Value, chosen: ir.Value, end: ir.Value) -> ir.Value:
        """Stores a whole vector that starts with the chosen keys, and returns their bytes."""
        self._put(b, self._chosen_first(b, keys, chosen, keeps_all=False), end)
        return b.mul(b.ctpop(self._mask(b, chosen)), I64(self._size))

    def _define_count_above(self) -> None:
        """(a, b) returns how many keys of the block at a are above those of the block at b."""
        function, b = self._define("count_above", 2)
        total = I64(0)
        for vector in range(VECTORS_PER_STEP):
            first, second = (self._encoded(b, address, vector) for address in function.args)
            total = b.add(total, b.ctpop(self._mask(b, b.icmp_signed(">", first, second))))
        b.ret(total)

    def _define_equal_in_sample(self) -> None:
        """(sample, value) returns a bit for each key of the sample that has the value."""
        function, b = self._define("equal_in_sample", 2)
        value, found = self._spread(b, function.args[1], self._vectors), I64(0)
        for vector in range(SAMPLE // self._lanes):
            equal = b.icmp_signed("==", self._load(b, function.args[0], vector), value)
            found = b.or_(found, b.shl(self._mask(b, equal), I64(vector * self._lanes)))
        b.ret(found)

    def _define_set_aside(self) -> None:
        """(source, kept, aside) moves one vector, and returns the bytes that are in order with both neighbours."""
        function, b = self._define("set_aside", 3)
        source, kept, aside = function.args
        keys = self._load(b, source)
        before, own, after = (
            self._encoded(b, b.add(source, I64(i * self._size))) for i in (-1, 0, 1)
        )
        fits = b.and_(b.icmp_signed("<=", before, own), b.icmp_signed("<=", own, after))
        self._append(b, keys, b.not_(fits), aside)
        b.ret(self._append(b, keys, fits, kept))

    def _define_count_values(self, name: str, width: int) -> None:
        """(source, bytes, others, table) counts the table's values, and moves all other keys together.

        The table is a vector of each value, and then one of its counts. Returns the others' bytes.
        """
        function, b = self._define(name, 4)
        source, length, others, table = function.args
        kind, zero = self._vectors.type, self._vectors.type(None)
        values = [self._load(b, table, i) for i in range(width)]
        counts, end = [b.alloca(kind) for _ in values], b.alloca(I64)
        for count in counts:
            b.store(zero, count)
        b.store(others, end)
        with loop(b, length, I64(self._lanes * self._size)) as offset:
            keys, is_counted = self._load(b, b.add(source, offset)), None
            for value, count in zip(values, counts, strict=True):
                equal = b.icmp_signed("==", keys, value)
                b.store(b.sub(b.load(count), b.sext(equal, kind)), count)
                is_counted = equal if is_counted is None else b.or_(is_counted, equal)
            b.store(b.add(b.load(end), self._append(b, keys, b.not_(is_counted), b.load(end))), end)
        for i, count in enumerate(counts):
            self._put(b, b.load(count), table, COUNTED_VALUES + i)
        b.ret(b.sub(b.load(end), others))

    def _define_merge_block(self) -> None:
        """(held, source, out) merges two blocks in order. The lower half goes out, and the upper is held."""
        function, b = self._define("merge_block", 3)
        held, source, out = function.args
        blocks = [self._load(b, held, i) for i in range(VECTORS_PER_STEP)]
        blocks += [self._encoded(b, source, i) for i in range(VECTORS_PER_STEP)]
        keys = VECTORS_PER_STEP * self._lanes
        merged = RegisterNetwork(b, blocks).run([2 * keys - 1, *merging_masks(keys)])
        for i in range(VECTORS_PER_STEP):
            self._put(b, merged[VECTORS_PER_STEP + i], held, i)
            self._put(b, self._vectors.decoded(b, merged[i]), out, i)
        b.ret(I64(0))
