"""Timestamps around a numba parallel region, and their sums over its instances.

The caller stamps the fork and the join, and each thread its own start and end. Beyond the first
instances only sums are kept, so memory does not grow.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import int64, types
from numba.core import cgutils
from numba.extending import intrinsic

from kernelsweep.backends.compile_numba import array_at, helper
from kernelsweep.kernels.overhead import layout as at
from kernelsweep.kernels.overhead.layout import END, NEXT_ITEM, RESULT, START

_CLOCK_MONOTONIC = 1
parallel = numba.njit(
    parallel=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@intrinsic
def now(_context: Any) -> Any:
    """The monotonic clock, in nanoseconds."""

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


@intrinsic
def _fetch_and_increment(_context: Any, row: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, arguments: Any) -> ir.Value:
        first = context.make_array(row)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", first, ir.IntType(64)(1), "monotonic")

    return types.int64(row), generate


@helper
def fork(team: Any) -> None:
    team[-1, at.QUEUE], team[-1, at.FORKED] = 0, now()


@helper
def begin(team: Any, thread: int, items: int) -> None:
    team[thread, START], team[thread, RESULT] = now(), 0
    team[thread, NEXT_ITEM] = items * thread // (len(team) - 1)


@helper
def take(team: Any, thread: int, items: int) -> int:
    """The thread's next item. If none is left, it stamps the thread's end and returns -1."""
    if team[-1, at.IS_DYNAMIC]:
        item, end = _fetch_and_increment(team[-1]), items
    else:
        item, end = team[thread, NEXT_ITEM], items * (thread + 1) // (len(team) - 1)
        team[thread, NEXT_ITEM] += 1
    if item < end:
        return item
    team[thread, END] = now()
    return -1


@helper
def record(team: Any, sums: Any, forked: int, joined: int) -> None:
    last_end = 0
    for thread in range(len(team) - 1):
        last_end = max(last_end, team[thread, END])
    sums[at.INSTANCES] += 1
    sums[at.WALL] += joined - forked
    for thread in range(len(team) - 1):
        sums[at.FORK] += team[thread, START] - forked
        sums[at.WAIT] += last_end - team[thread, END]
        sums[at.SYNC] += joined - team[thread, END]
        sums[at.CHECKSUM] += team[thread, RESULT]


@helper
def join(team: Any, region: int) -> None:
    joined, shared, threads = now(), team[-1], len(team) - 1
    record(
        team,
        array_at(shared[at.SUMS_AT], (at.MOST_REGIONS, at.SUMS_PER_REGION), int64)[region],
        shared[at.FORKED],
        joined,
    )
    if shared[at.RECORDED] < at.TIMELINE_INSTANCES:
        row = array_at(shared[at.TIMELINE_AT], (at.TIMELINE_INSTANCES, 3 + 2 * threads), int64)[
            shared[at.RECORDED]
        ]
        row[0], row[1], row[2] = region, shared[at.FORKED], joined
        for thread in range(threads):
            row[3 + 2 * thread], row[4 + 2 * thread] = team[thread, START], team[thread, END]
        shared[at.RECORDED] += 1
