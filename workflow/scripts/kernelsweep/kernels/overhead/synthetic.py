"""Workloads whose right answer is known: a planted imbalance, and regions with next to no work."""

from typing import Any

import numba
from numba import int64

from kernelsweep.backends.compile_numba import array_at, helper
from kernelsweep.kernels.overhead.layout import ITEMS_PER_THREAD, MODULUS, MULTIPLIER, RESULT, ROW
from kernelsweep.kernels.overhead.probe import begin, fork, join, parallel, take


@helper
def work(team: Any, thread: int, steps: int, growth: int) -> None:
    items = ITEMS_PER_THREAD * (len(team) - 1)
    begin(team, thread, items)
    item = take(team, thread, items)
    while item >= 0:
        state = item + 1
        for _ in range(steps * (1 + growth * (item // ITEMS_PER_THREAD))):
            state = state * MULTIPLIER % MODULUS
        team[thread, RESULT] += state
        item = take(team, thread, items)


@parallel
def balanced(team: Any, steps: int) -> None:
    threads = len(team) - 1
    for thread in numba.prange(threads):
        work(team, int64(thread), steps // (ITEMS_PER_THREAD * threads), 0)


@parallel
def skewed(team: Any, steps: int) -> None:
    """Statically, thread t gets t + 1 shares, so T threads wait for (T - 1) / 2T of the time."""
    threads = len(team) - 1
    for thread in numba.prange(threads):
        work(team, int64(thread), steps // (ITEMS_PER_THREAD * threads * (threads + 1) // 2), 1)


def imbalance(team_at: int, threads: int, instances: int, steps: int, _data_at: int) -> None:
    team = array_at(team_at, (threads + 1, ROW), int64)
    for _ in range(instances):
        fork(team)
        balanced(team, steps)
        join(team, 0)
        fork(team)
        skewed(team, steps)
        join(team, 1)


@parallel
def empty(team: Any) -> None:
    for thread in numba.prange(len(team) - 1):
        begin(team, int64(thread), 0)
        take(team, int64(thread), 0)


@parallel
def reduction(team: Any) -> int:
    total = 0
    for thread in numba.prange(len(team) - 1):
        begin(team, int64(thread), 0)
        total += int64(thread) + 1
        take(team, int64(thread), 0)
    return total


def fork_join(team_at: int, threads: int, instances: int, _size: int, _data_at: int) -> None:
    team = array_at(team_at, (threads + 1, ROW), int64)
    for _ in range(instances):
        fork(team)
        empty(team)
        join(team, 0)
        fork(team)
        team[0, RESULT] = reduction(team)
        join(team, 1)
