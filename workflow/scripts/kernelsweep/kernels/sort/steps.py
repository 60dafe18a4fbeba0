"""A module of LLVM IR with small functions on vectors of keys. Their arguments and addresses are integers."""

from llvmlite import ir

from kernelsweep.backends.ir import I64, POINTER, element_at
from kernelsweep.kernels.sort.vectors import KeyVectors


class Steps:
    def __init__(self, vectors: KeyVectors) -> None:
        self.module = ir.Module()
        self._vectors, self._size, self._lanes = vectors, vectors.key.bytes, vectors.lanes

    def _define(
        self, name: str, arguments: int, inline: bool = True
    ) -> tuple[ir.Function, ir.IRBuilder]:
        function = ir.Function(self.module, ir.FunctionType(I64, [I64] * arguments), name)
        function.attributes.add("alwaysinline" if inline else "noinline")
        return function, ir.IRBuilder(function.append_basic_block())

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
