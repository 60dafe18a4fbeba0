"""Build `plain` for a CPU: the textbook bitonic network, one key at a time."""

import numba
from numba import int64

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import array_at, external, numba_ir
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.kernels.sort.partition import Partition
from kernelsweep.kernels.sort.vectors import KeyVectors
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

encoded_key = external("encoded_key", int64(int64))


def build(target: Target, dtype: str) -> Artefact:
    key = KeyType(dtype)
    size, bits = key.bytes, getattr(numba, f"int{key.bits}")

    def sort(start: int, _scratch: int, log2n: int) -> None:
        keys = array_at(start, 1 << log2n, bits)
        for stage in range(1, log2n + 1):
            for step in range(stage - 1, -1, -1):
                for pair in range(len(keys) // 2):
                    low = 2 * pair - (pair & (1 << step) - 1)
                    high = low + (1 << step)
                    a, b = keys[low], keys[high]
                    descending = low >> stage & 1 == 1
                    swap = (
                        encoded_key(start + low * size) > encoded_key(start + high * size)
                    ) != descending
                    keys[low], keys[high] = (b if swap else a), (a if swap else b)

    scalar = str(Partition(KeyVectors(key, 1), has_compress=False).module)
    artefact = compile_object([numba_ir(sort, int64, int64, int64), scalar], ["sort"], target)
    return artefact.with_facts(fewest_keys=1)
