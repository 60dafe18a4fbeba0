"""Build `adaptive` for a CPU: take off whatever needs no comparing, and leave the rest to `hybrid`.

A long run, frequent values, a narrow range and keys that are nearly in order are each taken off in one
pass. What remains is looked at again. In the end, the steps are undone in reverse.
"""

from typing import Any

from numba import int64, uint64

from kernelsweep.backends.compile_numba import (
    allocate,
    array_at,
    copy_bytes,
    free,
    helper,
)
from kernelsweep.kernels.sort import hybrid
from kernelsweep.kernels.sort.counting import Counting
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.kernels.sort.merging import Merging
from kernelsweep.kernels.sort.scans import COUNTED_VALUES, SAMPLE, Scans
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

MOST_STEPS = 12
FEWEST_KEYS = 257  # fewer are sorted sooner than looked at
MOST_COUNTED_KEYS = 2**31  # a count has 32 bits
WIDEST_RANGE = 2**18  # whose counts fit the second-level cache
MERGE, WRITE_BACK = range(2)
STEPS_BYTES, TALLY_BYTES = 1024, 16 * COUNTED_VALUES
WORK_BYTES = hybrid.WORK_BYTES + STEPS_BYTES + (MOST_STEPS + 1) * TALLY_BYTES


def _sorter(key: KeyType, quick: hybrid.Quicksort) -> Any:
    merging, counting = Merging(quick.vectors), Counting(quick.vectors)
    size, leaf, block, sort_leaf = key.bytes, quick.leaf, merging.block, quick.sort_leaf
    run_length, copy_run, merge = merging.run_length, merging.copy_run, merging.merge
    falls_among, mend = merging.falls_among, merging.mend
    draw, frequent, count_few = counting.draw, counting.frequent, counting.count_few
    span, count_range, write_back = counting.span, counting.count_range, counting.write_back
    top, quick_bytes = key.top, hybrid.WORK_BYTES
    leaf_bytes = leaf * size
    sampled_blocks = max(2, 128 * size // block)

    @helper
    def count_part(start: int, count: int, work: int) -> bool:
        """Values too many to count at the outset are few in each part."""
        length, tally = count * size, work + WORK_BYTES - TALLY_BYTES
        draw(start, length, work)
        values, covered = frequent(work, tally)
        if covered < SAMPLE - 6 or count > MOST_COUNTED_KEYS:
            return False
        others = count_few(start, start, length, tally, values, work)
        if others > leaf_bytes:
            write_back(start + others, 0, length - others, tally, values)
            return False
        if others > size:
            sort_leaf(start, start, others // size, work)
        write_back(start, others, length, tally, values)
        return True

    quicksort = quick.sorter(count_part)

    @helper
    def first_run(source: int, length: int) -> tuple[int, bool]:
        rising = run_length(source, length, False)
        falling = run_length(source, length, True) if rising < length else 0
        return max(rising, falling), falling > rising

    @helper
    def take_repeats(source: int, out: int, length: int, step: Any, tally: int, work: int) -> int:
        """Returns the length of the other keys, or -1 if counting would not pay."""
        if length > MOST_COUNTED_KEYS * size:
            return -1
        draw(source, length, work)
        values, covered = frequent(work, tally)
        # The shorter the input, the less each key costs to sort, and the more must go.
        needed = 62 if length < 3 * leaf_bytes // 4 else 40 if length < 16 * leaf_bytes else 20
        if covered >= (needed if values > 2 else needed // 2):
            step[3], step[4] = tally, values
            return count_few(source, out, length, tally, step[4], work)
        least, most = span(work)
        width = uint64(most) - uint64(least)
        if width >= uint64(min(length // size // 8, WIDEST_RANGE)):
            return -1
        margin = int64(width) // 8 + 1  # for what the sample has missed
        first = least - margin if least > margin - top else least
        step[4] = (most + margin if most < top - margin else most) - first + 1
        step[3] = step[6] = allocate(16 * step[4])
        return count_range(source, out, length, step[3], first, step[4]) if step[3] else -1

    @helper
    def sort(source: int, out: int, count: int, seed: int, work: int) -> None:
        """`source` is `out`, or lies apart from it and is only read."""
        own, length, taken = work + quick_bytes, count * size, 0
        # How each is undone: its kind, out, length, the buffer and its size, the others' length, memory to free.
        steps: Any = array_at(own, (MOST_STEPS, 7), int64)
        tallies = own + STEPS_BYTES
        while length >= FEWEST_KEYS * size and taken < MOST_STEPS:
            step = steps[taken]
            step[1], step[2] = out, length
            run, falls = first_run(source, length)
            if run == length:
                copy_run(out, source, length, falls)
                length = 0
                break
            is_long, needs_room = 4 * run >= length, falls or source == out
            step[6] = allocate(run) if is_long and needs_room else 0
            if step[6]:
                copy_run(step[6], source, run, falls)
            if step[6] or (is_long and not needs_room):
                step[0], step[3], step[4] = MERGE, step[6] or source, run
                source, out, length, taken = source + run, out + run, length - run, taken + 1
                continue
            others = take_repeats(source, out, length, step, tallies + taken * TALLY_BYTES, work)
            if others >= 0:
                step[0], step[5] = WRITE_BACK, others
                source, length, taken = out, others, taken + 1
                continue
            room = length // 3 // size * size
            is_nearly_in_order = (
                10 * falls_among(source, length, sampled_blocks) * size <= sampled_blocks * block
            )
            if aside := allocate(room) if is_nearly_in_order else 0:
                moved, source = mend(source, out, length, aside, room), out
                if moved >= 0:
                    quicksort(aside, moved // size, seed, work)
                    merge(aside, moved, out, length, work)
                    length = 0
                free(aside)
            break
        if length > leaf * size:
            copy_bytes(out, source, length * (out != source))
            quicksort(out, length // size, seed, work)
        elif length:
            sort_leaf(source, out, length // size, work)
        for index in range(taken - 1, -1, -1):
            step = steps[index]
            if step[0] == MERGE:
                merge(step[3], step[4], step[1], step[2], work)
            else:
                write_back(step[1], step[5], step[2], step[3], step[4])
            free(step[6])

    return sort


def build(target: Target, dtype: str) -> Artefact:
    key = KeyType(dtype)
    quick = hybrid.Quicksort(target, key)
    scans = Scans(quick.vectors, target.has_avx512)
    return hybrid.compile_sort(target, quick, _sorter(key, quick), scans, WORK_BYTES)
