"""Build `fused` for a CPU: the order in which the passes run, depth first to stay in cache."""

from typing import Any

from numba import int64, void

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import external, helper, numba_ir
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.kernels.sort.passes import PASSES, Passes
from kernelsweep.kernels.sort.vectors import KeyVectors
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

BLOCK_BYTES = 32 * 1024  # sorted without leaving the first-level cache
# Vectors a multiple of 4 KiB apart share a cache set, which has room for 8 of them.
FAR_STEPS = 3

sort_registers, mirror_pass, plain_pass, across_lanes, transpose = (
    external(name, void(*[int64] * 7)) for name in PASSES
)


class Network:
    """numba functions on addresses. Sizes are the log2 of a number of vectors."""

    def __init__(self, target: Target, key: KeyType) -> None:
        self.vectors = KeyVectors(key, lanes := target.lanes(key.bits))
        lane_bits, vector_bytes = lanes.bit_length() - 1, lanes * key.bytes
        block_size = (BLOCK_BYTES // vector_bytes).bit_length() - 1
        near_steps = 4 if target.has_avx512 else 3  # half of the registers hold keys
        self.passes = str(Passes(self.vectors, near_steps).module)
        self.fewest_keys = lanes * max(lanes, 1 << near_steps)

        @helper
        def merge(start: int, total: int, size: int, mirror: bool) -> None:
            """Finish merging every run of this size, one block after another."""
            block = min(total, block_size)
            for first in range(0, 1 << total, 1 << block):
                at = start + first * vector_bytes
                left = size
                while left:
                    steps = FAR_STEPS if left > block_size else (left - 1) % near_steps + 1
                    vectors = 1 << max(left, block)
                    if first & (vectors - 1) == 0:
                        if mirror and left == size:
                            mirror_pass(at, at, vectors, left, steps, 0, 0)
                        else:
                            plain_pass(at, at, vectors, left, steps, 0, 0)
                    left -= steps

        @helper
        def sort_lanes(keys: int, scratch: int, total: int) -> None:
            """Sort each lane by itself, into the scratch array."""
            block = min(total, block_size)
            for first in range(0, 1 << total, 1 << block):
                offset, end = first * vector_bytes, first + (1 << block)
                sort_registers(keys + offset, scratch + offset, 1 << block, 0, near_steps, 0, 0)
                size = near_steps + 1
                while size <= total and end & ((1 << size) - 1) == 0:
                    extent = max(size, block)
                    merge(scratch + (end - (1 << extent)) * vector_bytes, extent, size, True)
                    size += 1

        @helper
        def sort(keys: int, scratch: int, log2n: int) -> None:
            total = log2n - lane_bits
            sort_lanes(keys, scratch, total)
            for stage in range(1, lane_bits + 1):
                across_lanes(scratch, scratch, 1 << total, 0, stage, 0, 0)
                merge(scratch, total, total - 2, False)
            transpose(scratch, keys, 1 << total, 0, 0, 0, 0)

        self.merge: Any = merge
        self.sort_lanes: Any = sort_lanes
        self.sort: Any = sort


def build(target: Target, dtype: str) -> Artefact:
    network = Network(target, KeyType(dtype))
    whole, lanes, runs = network.sort, network.sort_lanes, network.merge

    def sort(keys: int, scratch: int, log2n: int) -> None:
        whole(keys, scratch, log2n)

    # These two and the passes are the pieces that threads share out.
    def sort_lanes(keys: int, scratch: int, size: int) -> None:
        lanes(keys, scratch, size)

    def merge(start: int, total: int, size: int) -> None:
        runs(start, total, size, False)

    drivers = [numba_ir(function, int64, int64, int64) for function in (sort, sort_lanes, merge)]
    artefact = compile_object(
        [*drivers, network.passes], ["sort", "sort_lanes", "merge", *PASSES], target
    )
    return artefact.with_facts(fewest_keys=network.fewest_keys, lanes=network.vectors.lanes)
