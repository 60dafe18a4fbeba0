"""Share the calls out among a block's warps, and place the values so that their loads do not collide.

A block works on a few events. A warp's task is one routine, with a lane for each of a few calls and
each event. The workspace is rows of 128 bytes, as wide as the banks of shared memory. A row holds
pairs of numbers, [column][event], and a value lies in one column of consecutive rows. A load is
served a row's width of lanes at a time, and takes one cycle if they read different columns.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kernelsweep.kernels.me.algebra import Routine
from kernelsweep.kernels.me.codegen.calls import CallResult
from kernelsweep.kernels.me.codegen.schedule import expiring_after

WARP = 32
ROW_BYTES = 128
CHUNK_BYTES = 16  # of the table, which a thread loads at once
# A task's entries are its header, the place of the result, and those of the operands. The header is
# the routine's number times 4, plus these flags.
ENDS_STEP, IS_IDLE = 1, 2
_TASK_OVERHEAD = 30  # in operations
_Task = list[CallResult]
_Levels = list[list[CallResult]]


@dataclass(frozen=True)
class WorkspacePlan:
    steps: list[list[_Task]]
    events: int
    columns: int
    rows: int
    places: dict[CallResult, tuple[int, int]]  # each value's first row, and its column

    @property
    def bytes(self) -> int:
        return self.rows * ROW_BYTES

    def entry(self, value: CallResult, component: int = 0) -> int:
        """Counted in numbers of one event. Of the momenta, the number of the component."""
        if not value.routine:
            return component
        row, column = self.places[value]
        return 2 * ((row + component // 2) * self.columns + column) + component % 2


def _tasks(level: list[CallResult], calls: int) -> Iterator[_Task]:
    """A family's calls go side by side: they share operands, and the rest lie in different columns."""
    grouped = defaultdict[Routine | None, defaultdict[object, _Task]](lambda: defaultdict(list))
    for value in level:
        grouped[value.routine][value.family].append(value)
    for families in grouped.values():
        values = [value for family in families.values() for value in family]
        yield from (values[first : first + calls] for first in range(0, len(values), calls))


def _accesses(steps: list[list[_Task]], columns: int) -> defaultdict[CallResult, list[list[int]]]:
    """For each value, the accesses that it shares with others. Each counts its values in each column."""
    accesses = defaultdict(list)
    for task in (task for step in steps for task in step):
        for calls in (task[first : first + columns] for first in range(0, len(task), columns)):
            operands = ([operand for operand, _ in call.operands] for call in calls)
            for together in map(set, (calls, *zip(*operands, strict=True))):
                counts = [0] * columns
                for value in together if len(together) > 1 else ():
                    accesses[value].append(counts)
    return accesses


def _first_gap(taken: int, rows: int) -> int:
    """`taken` has a bit for each row."""
    blocked = taken
    for shift in range(1, rows):
        blocked |= taken >> shift
    return (~blocked & blocked + 1).bit_length() - 1


def _rows_of(value: CallResult) -> int:
    return (sum(value.shape) + 1) // 2


def lay_out(levels: _Levels, events: int, bits: int) -> WorkspacePlan:
    columns = ROW_BYTES // (bits // 4) // events
    steps = [list(_tasks(level, WARP // events)) for level in levels]
    accesses, expiring = _accesses(steps, columns), expiring_after(levels)
    taken, places, height = [0] * columns, {}, 0
    for number, step in enumerate(steps):
        for value in (value for task in step for value in task):
            rows = _rows_of(value)
            collisions = map(sum, zip([0] * columns, *accesses[value], strict=True))
            gaps = [_first_gap(column, rows) for column in taken]
            # A column that is far ahead of the others would make the whole workspace larger.
            highest = max(height - rows, min(gaps) + 2 * rows)
            *_, row, column = min(
                (gap > highest, count, gap, column)
                for column, (gap, count) in enumerate(zip(gaps, collisions, strict=True))
            )
            places[value], height = (row, column), max(height, row + rows)
            taken[column] |= (1 << rows) - 1 << row
            for counts in accesses[value]:
                counts[column] += 1
        for value in expiring[number]:
            row, column = places[value]
            taken[column] ^= (1 << _rows_of(value)) - 1 << row
    return WorkspacePlan(steps, events, columns, height, places)


def _shared_out(step: list[_Task], warps: int) -> list[list[_Task]]:
    """The longest task first, to the warp with the least work."""

    def cost(task: _Task) -> int:
        assert task[0].routine
        return len(task[0].routine.operations) + _TASK_OVERHEAD

    shares: list[list[_Task]] = [[] for _ in range(warps)]
    loads = [(0, warp) for warp in range(warps)]
    for task in sorted(step, key=cost, reverse=True):
        load, warp = loads[0]
        heapq.heapreplace(loads, (load + cost(task), warp))
        shares[warp].append(task)
    return shares


def entry_type(workspace: WorkspacePlan) -> np.dtype:
    return np.dtype(np.uint16 if 2 * workspace.rows * workspace.columns <= 2**16 else np.uint32)


def chunks_of(routine: Routine | None, entry: np.dtype) -> int:
    return -(-(2 + (routine.operands if routine else 0)) * entry.itemsize // CHUNK_BYTES)


def table(
    workspace: WorkspacePlan, routines: list[Routine], warps: int
) -> NDArray[np.unsignedinteger]:
    """[warp][chunk][call][entry]. A warp's tasks follow each other; number 0 does nothing."""
    numbers = {routine: number for number, routine in enumerate([None, *routines])}
    calls, entry = WARP // workspace.events, entry_type(workspace)
    width = CHUNK_BYTES // entry.itemsize
    streams: list[list[np.ndarray]] = [[] for _ in range(warps)]
    for step in workspace.steps:
        for stream, share in zip(streams, _shared_out(step, warps), strict=True):
            for left, task in zip(range(len(share) - 1, -2, -1), share or [[]], strict=False):
                routine = task[0].routine if task else None
                rows = np.zeros((calls, chunks_of(routine, entry) * width), entry)
                for row, call in zip(rows, task, strict=False):
                    places = [workspace.entry(*place) for place in ((call, 0), *call.operands)]
                    row[1 : 1 + len(places)] = places
                rows[:, 0] = 4 * numbers[routine] + ENDS_STEP * (left <= 0)
                rows[len(task) :, 0] += IS_IDLE
                stream += list(rows.reshape(calls, -1, width).swapaxes(0, 1))
    # One chunk more, as a warp loads the start of its next task ahead.
    whole = np.zeros((warps, 1 + max(map(len, streams)), calls, width), entry)
    for own, stream in zip(whole, streams, strict=True):
        own[: len(stream)] = stream
    return whole
