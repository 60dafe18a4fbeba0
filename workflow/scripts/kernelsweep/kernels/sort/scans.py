"""The vector steps with which `adaptive` makes use of order and of repeats, as LLVM IR.

Addresses are integers. A block is VECTORS_PER_STEP vectors.
"""

from llvmlite import ir

from kernelsweep.backends.ir import I64, POINTER, element_at, loop, shuffle
from kernelsweep.kernels.sort.partition import Partition
from kernelsweep.kernels.sort.vectors import KeyVectors, ordered

VECTORS_PER_STEP = 4
COUNTED_VALUES = 8  # with their counts, they take 16 registers


class Scans(Partition):
    def __init__(self, vectors: KeyVectors, has_compress: bool) -> None:
        super().__init__(vectors, has_compress)
        self._size, self._lanes = vectors.key.bytes, vectors.lanes
        self._define_steps_down()
        self._define_set_aside()
        self._define_count_values()
        self._define_merge_block()

    def _load(self, b: ir.IRBuilder, address: ir.Value, vector: int = 0) -> ir.Value:
        place = element_at(b, b.inttoptr(address, POINTER), self._vectors.type, I64(vector))
        return b.load(place, typ=self._vectors.type, align=self._size)

    def _put(self, b: ir.IRBuilder, keys: ir.Value, address: ir.Value, vector: int = 0) -> None:
        place = element_at(b, b.inttoptr(address, POINTER), self._vectors.type, I64(vector))
        b.store(keys, place, align=self._size)

    def _encoded(self, b: ir.IRBuilder, address: ir.Value, vector: int = 0) -> ir.Value:
        return self._vectors.encoded(b, self._load(b, address, vector))

    def _mask(self, b: ir.IRBuilder, chosen: ir.Value) -> ir.Value:
        return b.zext(b.bitcast(chosen, ir.IntType(self._lanes)), I64)

    def _append(self, b: ir.IRBuilder, keys: ir.Value, chosen: ir.Value, end: ir.Value) -> ir.Value:
        """Stores a whole vector that starts with the chosen keys, and returns their bytes."""
        self._put(b, self._chosen_first(b, keys, chosen, keeps_all=False), end)
        return b.mul(b.ctpop(self._mask(b, chosen)), I64(self._size))

    def _define_steps_down(self) -> None:
        """(a, b) returns how many keys of the block at a are above those of the block at b."""
        function, b = self._define("count_above", 2)
        total = I64(0)
        for vector in range(VECTORS_PER_STEP):
            first, second = (self._encoded(b, address, vector) for address in function.args)
            total = b.add(total, b.ctpop(self._mask(b, b.icmp_signed(">", first, second))))
        b.ret(total)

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

    def _define_count_values(self) -> None:
        """(source, bytes, others, table) counts the table's values, and moves all other keys together.

        The table is a vector of each value, and then one of its counts. Returns the others' bytes.
        """
        function, b = self._define("count_values", 4)
        source, length, others, table = function.args
        kind, zero = self._vectors.type, self._vectors.type(None)
        values = [self._load(b, table, i) for i in range(COUNTED_VALUES)]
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

    def _sorted_bitonic(self, b: ir.IRBuilder, block: list[ir.Value]) -> list[ir.Value]:
        for bit in (1 << step for step in reversed(range(VECTORS_PER_STEP.bit_length() - 1))):
            for i in (i for i in range(VECTORS_PER_STEP) if not i & bit):
                block[i], block[i + bit] = ordered(b, block[i], block[i + bit])
        lanes = self._lanes
        for i in range(0, VECTORS_PER_STEP if lanes > 1 else 0, 2):
            # Two vectors at once, so that no lane idles: each zip brings the next bit's partners together.
            pair = block[i : i + 2]
            zips = [
                [start + n // 2 + n % 2 * lanes for n in range(lanes)] for start in (0, lanes // 2)
            ]
            for _ in range(lanes.bit_length() - 1):
                pair = list(ordered(b, *(shuffle(b, pair[0], pair[1], order) for order in zips)))
            block[i : i + 2] = (shuffle(b, pair[0], pair[1], order) for order in zips)
        return block

    def _define_merge_block(self) -> None:
        """(held, source, out) merges two blocks in order. The lower half goes out, and the upper is held."""
        function, b = self._define("merge_block", 3)
        held, source, out = function.args
        halves = []
        for i in range(VECTORS_PER_STEP):
            new = self._encoded(b, source, VECTORS_PER_STEP - 1 - i)
            new = shuffle(b, new, new, range(self._lanes)[::-1]) if self._lanes > 1 else new
            halves.append(ordered(b, self._load(b, held, i), new))
        lows, highs = (self._sorted_bitonic(b, list(half)) for half in zip(*halves, strict=True))
        for i in range(VECTORS_PER_STEP):
            self._put(b, highs[i], held, i)
            self._put(b, self._vectors.decoded(b, lows[i]), out, i)
        b.ret(I64(0))
