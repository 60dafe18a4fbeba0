"""The steps of a vector partition, as LLVM IR. Addresses are integers.

A vector's keys below the pivot are stored at the left end of a gap, and the others at its right
end. Whole vectors are stored, so the gap needs a vector's room on each side.
"""

import platform

from llvmlite import ir

from kernelsweep.backends.ir import I8, I32, I64, POINTER, element_at, shuffle
from kernelsweep.kernels.sort.steps import Steps
from kernelsweep.kernels.sort.vectors import KeyVectors

VECTORS_PER_BLOCK = 8  # which end to read next cannot be predicted, so it is decided seldom
_BYTE_PERMUTATIONS = {
    "x86_64": "llvm.x86.ssse3.pshuf.b.128",
    "aarch64": "llvm.aarch64.neon.tbl1.v16i8",
}


class Partition(Steps):
    def __init__(self, vectors: KeyVectors, has_compress: bool) -> None:
        super().__init__(vectors)
        self._has_compress = has_compress
        self._define_split("split_key", KeyVectors(vectors.key, 1), 1)
        self._define_split("split_vector", vectors, 1)
        self._define_split("split_block", vectors, VECTORS_PER_BLOCK)

        function, b = self._define("prefetch_block", 1)
        for offset in range(0, VECTORS_PER_BLOCK * vectors.lanes * vectors.key.bytes, 64):
            line = b.inttoptr(b.add(function.args[0], I64(offset)), POINTER)
            self._intrinsic(b, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))
        b.ret(I64(0))
        function, b = self._define("encoded_key", 1)
        key = b.load(b.inttoptr(function.args[0], POINTER), typ=vectors.scalar)
        b.ret(b.sext(vectors.encoded(b, key), I64))
        function, b = self._define("decoded_key", 1)
        b.ret(b.sext(vectors.decoded(b, b.trunc(function.args[0], vectors.scalar)), I64))

    def _spread(self, b: ir.IRBuilder, key: ir.Value, vectors: KeyVectors) -> ir.Value:
        key = b.trunc(key, vectors.scalar)
        if vectors.lanes == 1:
            return key
        single = b.insert_element(vectors.type(ir.Undefined), key, I32(0))
        return shuffle(b, single, single, [0] * vectors.lanes)

    def _intrinsic(
        self, b: ir.IRBuilder, name: str, result: ir.Type, *operands: ir.Value
    ) -> ir.Value:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        return b.call(
            self.module.globals.get(name) or ir.Function(self.module, kind, name), operands
        )

    def _define_split(self, name: str, vectors: KeyVectors, count: int) -> None:
        """(source, left end, right end, pivot) returns the bytes that went to the left."""
        function, b = self._define(name, 4)
        source, start, right, pivot = function.args
        size, lanes, left = vectors.key.bytes, vectors.lanes, start
        pivot = self._spread(b, pivot, vectors)
        places = (
            element_at(b, b.inttoptr(source, POINTER), vectors.type, I64(i)) for i in range(count)
        )
        # All are loaded first: the stores may land where they were.
        for keys in [b.load(place, typ=vectors.type, align=size) for place in places]:
            below = b.icmp_signed("<", vectors.encoded(b, keys), pivot)
            mask = b.zext(b.bitcast(below, ir.IntType(lanes)), I64)
            lows = b.ctpop(mask)
            ends = (b.inttoptr(left, POINTER), b.inttoptr(b.sub(right, I64(lanes * size)), POINTER))
            both = self._chosen_first(b, keys, below)
            for end in ends:
                b.store(both, end, align=size)
            left = b.add(left, b.mul(lows, I64(size)))
            right = b.sub(right, b.mul(b.sub(I64(lanes), lows), I64(size)))
        b.ret(b.sub(left, start))

    def _chosen_first(
        self, b: ir.IRBuilder, keys: ir.Value, chosen: ir.Value, keeps_all: bool = True
    ) -> ir.Value:
        """The chosen keys in their order, and with `keeps_all` then the others."""
        if not isinstance(keys.type, ir.VectorType):
            return keys
        if not self._has_compress:
            return self._permuted(b, keys, self._mask(b, chosen))
        name, rest = (
            f"llvm.experimental.vector.compress.v{keys.type.count}i{self._vectors.key.bits}",
            keys,
        )
        if keeps_all:  # the others, reversed, fill the lanes that are left
            rest = self._intrinsic(b, name, keys.type, keys, b.not_(chosen), keys)
            rest = shuffle(b, rest, rest, range(keys.type.count)[::-1])
        return self._intrinsic(b, name, keys.type, keys, chosen, rest)

    def _permuted(self, b: ir.IRBuilder, keys: ir.Value, mask: ir.Value) -> ir.Value:
        """By a table with a permutation for each mask: of 32-bit words in AVX2, else of bytes."""
        vectors = self._vectors
        part = I32 if vectors.lanes * vectors.key.bits == 256 else I8
        per_key = vectors.key.bits // part.width
        kind = ir.VectorType(part, vectors.lanes * per_key)
        if "orders" not in self.module.globals:
            orders = [
                sorted(range(vectors.lanes), key=lambda lane: ~m >> lane & 1)
                for m in range(2**vectors.lanes)
            ]
            rows = [
                kind([lane * per_key + i for lane in order for i in range(per_key)])
                for order in orders
            ]
            table = ir.GlobalVariable(self.module, ir.ArrayType(kind, len(rows)), "orders")
            table.initializer, table.global_constant = table.value_type(rows), True
        order = b.load(b.gep(self.module.globals["orders"], [I64(0), mask]))
        name = "llvm.x86.avx2.permd" if part is I32 else _BYTE_PERMUTATIONS[platform.machine()]
        return b.bitcast(self._intrinsic(b, name, kind, b.bitcast(keys, kind), order), keys.type)
