"""A routine as LLVM instructions on vectors, in which each lane is one event."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from llvmlite import ir

from kernelsweep.backends.ir import (
    I32,
    I64,
    POINTER,
    constant,
    define,
    element_at,
    loop,
    shuffle,
    vector_type,
)
from kernelsweep.kernels.me.algebra import LEAVES, Operation, Routine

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


def _log(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The logarithm of a positive, normal double. LLVM's own would call libm once for each lane."""
    real, whole = x.type, vector_type(I64, getattr(x.type, "count", 1))
    # x = m 2^e with m between sqrt(1/2) and sqrt(2); then log m = 2 atanh((m - 1) / (m + 1)).
    bits = b.bitcast(x, whole)
    e = b.ashr(b.sub(bits, constant(whole, 0x3FE6A09E667F3BCD)), constant(whole, 52))
    m, one = b.bitcast(b.sub(bits, b.shl(e, constant(whole, 52))), real), constant(real, 1.0)
    s = b.fdiv(b.fsub(m, one), b.fadd(m, one))
    s2, series = b.fmul(s, s), constant(real, 2 / 21)
    for odd in range(19, 0, -2):
        series = b.fadd(b.fmul(series, s2, flags=_FLAGS), constant(real, 2 / odd), flags=_FLAGS)
    exponent = b.sitofp(b.trunc(e, vector_type(I32, getattr(real, "count", 1))), real)
    return b.fadd(b.fmul(s, series), b.fmul(exponent, constant(real, math.log(2))), flags=_FLAGS)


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
            elif name == "where_less":
                value = b.select(b.fcmp_ordered("<", *operands[:2]), *operands[2:])
            elif name == "log":
                value = _log(b, *operands)
            elif name == "sign":
                value = _intrinsic(b, "copysign", [constant(kind, 1.0), *operands])
            else:
                value = _intrinsic(b, name, operands)
        values.append(value)
    return [values[result] for result in routine.results]


@contextmanager
def event_loop(b: ir.IRBuilder, count: ir.Value, lanes: int) -> Iterator[list[ir.Value]]:
    """A loop over vectors of events. Lanes past the end repeat the last event."""
    last = b.sub(count, I64(1))
    with loop(b, count, I64(lanes)) as first:
        events = [b.add(first, I64(lane)) for lane in range(lanes)]
        yield [b.select(b.icmp_signed("<", event, last), event, last) for event in events]


def rows_of(
    b: ir.IRBuilder, array: ir.Value, events: list[ir.Value], width: ir.Value
) -> list[ir.Value]:
    return [element_at(b, array, DOUBLE, b.mul(event, width)) for event in events]


def gather(b: ir.IRBuilder, rows: list[ir.Value], column: int) -> ir.Value:
    return packed(b, [b.load(element_at(b, row, DOUBLE, I64(column)), typ=DOUBLE) for row in rows])


def scatter(b: ir.IRBuilder, rows: list[ir.Value], column: int, value: ir.Value) -> None:
    for lane, row in enumerate(rows):
        scalar = b.extract_element(value, I32(lane)) if len(rows) > 1 else value
        b.store(scalar, element_at(b, row, DOUBLE, I64(column)))


def define_per_event(module: ir.Module, routine: Routine, inputs: int, lanes: int) -> None:
    """A function of (rows of inputs, rows of results, events), in double."""
    function, b = define(module, routine.name, [POINTER, POINTER, I64])
    source, destination, count = function.args
    with event_loop(b, count, lanes) as events:
        given = rows_of(b, source, events, I64(inputs))
        results = emit(b, routine, real_type(64, lanes), lambda leaf: gather(b, given, leaf[2]))
        rows = rows_of(b, destination, events, I64(len(results)))
        for column, value in enumerate(results):
            scatter(b, rows, column, value)
    b.ret_void()
