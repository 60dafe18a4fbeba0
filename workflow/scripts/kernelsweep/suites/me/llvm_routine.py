"""A routine as LLVM instructions on vectors, in which each lane is one event."""

from collections.abc import Callable, Sequence

from llvmlite import ir

from kernelsweep.backends.ir import I32, constant, shuffle, vector_type
from kernelsweep.suites.me.algebra import LEAVES, Operation, Routine

DOUBLE = ir.DoubleType()
_BINARY = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_FLAGS = ("contract", "nsz")  # fused multiply-adds, but no reordering of sums


def real_type(bits: int, lanes: int) -> ir.Type:
    return vector_type(DOUBLE if bits == 64 else ir.FloatType(), lanes)


def _bits(kind: ir.Type) -> int:
    return 64 if getattr(kind, "element", kind) == DOUBLE else 32


def converted(b: ir.IRBuilder, value: ir.Value, bits: int) -> ir.Value:
    if _bits(value.type) == bits:
        return value
    return (b.fpext if bits == 64 else b.fptrunc)(
        value, real_type(bits, getattr(value.type, "count", 1))
    )


def packed(b: ir.IRBuilder, scalars: Sequence[ir.Value]) -> ir.Value:
    if len(scalars) == 1:
        return scalars[0]
    vector = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = b.insert_element(vector, scalar, I32(lane))
    return vector


def splat(b: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    if lanes == 1:
        return scalar
    vector = b.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, I32(0))
    return shuffle(b, vector, vector, [0] * lanes)


def _intrinsic(b: ir.IRBuilder, name: str, operands: list[ir.Value]) -> ir.Value:
    kind = operands[0].type
    full = (
        f"llvm.{name}.{f'v{kind.count}' if isinstance(kind, ir.VectorType) else ''}f{_bits(kind)}"
    )
    function = b.module.globals.get(full) or ir.Function(
        b.module, ir.FunctionType(kind, [kind] * len(operands)), full
    )
    return b.call(function, operands)


def emit(
    b: ir.IRBuilder, routine: Routine, kind: ir.Type, leaf: Callable[[Operation], ir.Value]
) -> list[ir.Value]:
    """Returns the results. `leaf` fetches what the routine reads, in any precision."""
    values: list[ir.Value] = []
    for operation in routine.operations:
        name, *arguments = operation
        if name == "const":
            value = constant(kind, arguments[0])
        elif name in LEAVES:
            value = converted(b, leaf(operation), _bits(kind))
        else:
            operands = [values[i] for i in arguments]
            if name in _BINARY:
                value = getattr(b, _BINARY[name])(*operands, flags=_FLAGS)
            elif name == "neg":
                value = b.fneg(*operands, flags=_FLAGS)
            elif name == "sign":
                value = _intrinsic(b, "copysign", [constant(kind, 1.0), *operands])
            else:
                value = _intrinsic(b, name, operands)
        values.append(value)
    return [values[result] for result in routine.results]
