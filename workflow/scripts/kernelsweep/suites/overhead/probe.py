"""Timestamps around a numba parallel region, and their sums over its instances.

The caller stamps the fork and the join, and each thread its own start and end. Only sums are kept,
so memory does not grow with the number of instances.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kernelsweep.backends.compile_numba import helper
from kernelsweep.suites.overhead.layout import END, FORK, INSTANCES, START, SYNC, WAIT, WALL

_CLOCK_MONOTONIC = 1


@intrinsic
def now(_context: Any) -> Any:
    """Nanoseconds."""

    def generate(
        _context: Any, builder: ir.IRBuilder, _signature: Any, _arguments: Any
    ) -> ir.Value:
        i32, i64 = ir.IntType(32), ir.IntType(64)
        time = cgutils.alloca_once(builder, i64, size=2)
        kind = ir.FunctionType(i32, [i32, time.type])
        clock = cgutils.get_or_insert_function(builder.module, kind, "clock_gettime")
        builder.call(clock, [i32(_CLOCK_MONOTONIC), time])
        seconds, nanoseconds = builder.load(time), builder.load(builder.gep(time, [i64(1)]))
        return builder.add(builder.mul(seconds, i64(10**9)), nanoseconds)

    return types.int64(), generate


@helper
def record(sums: Any, stamps: Any, forked: int) -> None:
    """Add the instance that has just joined. stamps[thread] is that thread's own cache line."""
    joined = now()
    last_end = 0
    for thread in range(len(stamps)):
        last_end = max(last_end, stamps[thread, END])
    sums[INSTANCES] += 1
    sums[WALL] += joined - forked
    for thread in range(len(stamps)):
        sums[FORK] += stamps[thread, START] - forked
        sums[WAIT] += last_end - stamps[thread, END]
        sums[SYNC] += joined - stamps[thread, END]
