"""Vectors of keys in LLVM IR."""

from llvmlite import ir

from kernelsweep.backends.ir import constant, vector_type
from kernelsweep.kernels.sort.keytypes import KeyType


def ordered(b: ir.IRBuilder, x: ir.Value, y: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The lesser and the greater in each lane."""
    less = b.icmp_signed("<", x, y)
    return b.select(less, x, y), b.select(less, y, x)


class KeyVectors:
    def __init__(self, key: KeyType, lanes: int) -> None:
        self.key = key
        self.lanes = lanes
        self.scalar = ir.IntType(key.bits)
        self.type = vector_type(self.scalar, lanes)

    def _flip_negatives(self, b: ir.IRBuilder, keys: ir.Value) -> ir.Value:
        signs = b.ashr(keys, constant(keys.type, self.key.bits - 1))
        return b.xor(keys, b.and_(signs, constant(keys.type, self.key.top)))

    def encoded(self, b: ir.IRBuilder, keys: ir.Value) -> ir.Value:
        """Map keys to signed integers that sort in the same order."""
        if self.key.kind == "float":
            return b.sub(self._flip_negatives(b, keys), constant(keys.type, self.key.negative_nans))
        return b.xor(keys, constant(keys.type, ~self.key.top)) if self.key.kind == "uint" else keys

    def decoded(self, b: ir.IRBuilder, keys: ir.Value) -> ir.Value:
        if self.key.kind == "float":
            return self._flip_negatives(b, b.add(keys, constant(keys.type, self.key.negative_nans)))
        return self.encoded(b, keys)
