"""Small helpers for writing LLVM IR with explicit vectors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from llvmlite import ir

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = ir.PointerType()


def define(
    module: ir.Module, name: str, arguments: Sequence[ir.Type]
) -> tuple[ir.Function, ir.IRBuilder]:
    """A function that returns nothing, and a builder at its start."""
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), arguments), name)
    function.attributes.add("nounwind")
    return function, ir.IRBuilder(function.append_basic_block())


def vector_type(element: ir.Type, lanes: int) -> ir.Type:
    return ir.VectorType(element, lanes) if lanes > 1 else element


def constant(kind: ir.Type, value: float) -> ir.Constant:
    return kind([value] * kind.count) if isinstance(kind, ir.VectorType) else kind(value)


def element_at(builder: ir.IRBuilder, base: ir.Value, kind: ir.Type, index: ir.Value) -> ir.Value:
    return builder.gep(base, [index], inbounds=True, source_etype=kind)


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """Lane i of the result is lane lanes[i] of a and b laid end to end."""
    return builder.shuffle_vector(a, b, ir.VectorType(I32, len(lanes))(list(lanes)))


@contextmanager
def loop(builder: ir.IRBuilder, stop: ir.Value, step: ir.Value) -> Iterator[ir.Value]:
    """for index in range(0, stop, step)"""
    before = builder.block
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(builder.icmp_signed(">", stop, I64(0)), body, after)
    builder.position_at_end(body)
    index = builder.phi(I64)
    index.add_incoming(I64(0), before)
    yield index
    following = builder.add(index, step)
    index.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
    builder.position_at_end(after)
