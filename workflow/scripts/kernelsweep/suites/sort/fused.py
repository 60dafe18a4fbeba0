"""Build `fused` for a CPU: the order in which the passes run, depth first to stay in cache."""

from numba import int64, void

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import external, helper, numba_ir
from kernelsweep.backends.targets import Target
from kernelsweep.suites.sort.passes import Passes

BLOCK_BYTES = 32 * 1024  # sorted without leaving the first-level cache
# Vectors a multiple of 4 KiB apart share a cache set, which has room for 8 of them.
FAR_STEPS = 3

sort_registers, mirror_pass, plain_pass, across_lanes, transpose = (
    external(name, void(int64, int64, int64, int64, int64))
    for name in ("sort_registers", "mirror_pass", "plain_pass", "across_lanes", "transpose")
)


def build(target: Target, key_bits: int = 32) -> Artefact:
    """The entry point is sort(keys, scratch, log2 of the keys' number), in place, on signed keys."""
    lanes = target.lanes(key_bits)
    lane_bits = lanes.bit_length() - 1
    vector_bytes = lanes * key_bits // 8
    block_size = (BLOCK_BYTES // vector_bytes).bit_length() - 1
    # Half of the registers hold keys; AVX-512 has 32, and the others 16.
    near_steps = 4 if target.processor == "x86-64-v4" or target.vector_bits == 512 else 3

    # Sizes are the log2 of a number of vectors.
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
                if first % vectors == 0:
                    if mirror and left == size:
                        mirror_pass(at, at, vectors, left, steps)
                    else:
                        plain_pass(at, at, vectors, left, steps)
                left -= steps

    def sort(keys: int, scratch: int, log2n: int) -> None:
        total = log2n - lane_bits
        block = min(total, block_size)
        for first in range(0, 1 << total, 1 << block):
            offset, end = first * vector_bytes, first + (1 << block)
            sort_registers(keys + offset, scratch + offset, 1 << block, 0, near_steps)
            size = near_steps + 1
            while size <= total and end % (1 << size) == 0:
                extent = max(size, block)
                merge(scratch + (end - (1 << extent)) * vector_bytes, extent, size, True)
                size += 1
        for stage in range(1, lane_bits + 1):
            across_lanes(scratch, scratch, 1 << total, 0, stage)
            merge(scratch, total, total - 2, False)
        transpose(scratch, keys, 1 << total, 0, 0)

    driver = numba_ir(sort, int64, int64, int64)
    passes = Passes(lanes, near_steps, key_bits)
    artefact = compile_object([driver, str(passes.module)], ["sort"], target)
    artefact.facts["fewest_keys"] = lanes * max(lanes, 1 << near_steps)
    return artefact
