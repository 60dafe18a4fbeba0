"""Build the generator of keys and their check. At 2^30 keys, numpy would take longer than the sort."""

import math
from typing import Any

import numba
from numba import int64, uint64

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import array_at, helper, numba_ir
from kernelsweep.kernels.sort.keytypes import DISTRIBUTIONS, KeyType
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

UNIFORM, SORTED, REVERSED, FEW_DISTINCT, SKEWED, ZIPF = range(len(DISTRIBUTIONS))


@helper
def mixed(z: Any) -> Any:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014), a bijection."""
    z = (z ^ z >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> uint64(27)) * uint64(0x94D049BB133111EB)
    return z ^ z >> uint64(31)


@helper
def random_at(start: Any, index: int) -> Any:
    return mixed(start + uint64(index) * uint64(0x9E3779B97F4A7C15))


def build(target: Target, dtype: str) -> Artefact:
    key = KeyType(dtype)
    kind, bits = getattr(numba, dtype), getattr(numba, f"uint{key.bits}")
    is_float, is_signed, unused = key.kind == "float", key.kind != "uint", 64 - key.bits

    @helper
    def from_fraction(fraction: Any) -> Any:
        """The key at this fraction of 2^64 through the type's range; for floats, -1 to 1."""
        centred = int64(fraction ^ uint64(1 << 63))
        if is_float:
            return kind(centred * 2.0**-63)
        return kind(centred >> unused) if is_signed else kind(fraction >> uint64(unused))

    def generate(address: int, count: int, distribution: int, seed: int) -> None:
        keys = array_at(address, count, kind)
        step, start = ~uint64(0) // uint64(max(count, 1)), mixed(uint64(seed))
        if distribution == ZIPF:  # apart, or `exp` would keep the other loop from vectors
            for i in range(count):
                rank = math.exp(random_at(start, i) * 2.0**-64 * math.log(count))
                keys[i] = from_fraction(mixed(start + uint64(rank)))
            return
        for i in range(count):
            fraction = random_at(start, i)
            if distribution == FEW_DISTINCT:
                fraction = mixed(start + (fraction & uint64(15)))
            elif distribution == SKEWED:  # every number of leading zeros is as likely
                fraction = (fraction | uint64(1 << 63)) >> (uint64(1) + fraction % uint64(32))
                fraction += uint64(1 << 63) if is_signed else uint64(0)
            elif distribution != UNIFORM:
                fraction = step * uint64(i if distribution == SORTED else count - 1 - i)
            keys[i] = from_fraction(fraction)

    def inspect(address: int, count: int, result: int, _unused: int) -> None:
        """The sum of the keys' hashes, which ignores their order, and how many neighbours are out of order."""
        keys, patterns = array_at(address, count, kind), array_at(address, count, bits)
        total, disorder = uint64(0), uint64(0)
        for i in range(count):
            total += mixed(uint64(patterns[i]) + uint64(1))
        for i in range(1, count):
            disorder += uint64(not keys[i - 1] <= keys[i])
        out = array_at(result, 2, uint64)
        out[0], out[1] = total, disorder

    sources = [numba_ir(function, int64, int64, int64, int64) for function in (generate, inspect)]
    return compile_object(sources, ["generate", "inspect"], target, vectorise=True)
