"""kernelsweep.sort beside numpy.sort, as users call them, over dtypes, shapes and sizes.

sort_wide.py [SIZE...] [SHAPE...] [DTYPE...] [BACKEND]
"""

import math
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

import kernelsweep

Keys = np.ndarray
chance = np.random.default_rng(1)


def spread(count: int, dtype: str) -> Keys:
    if dtype.startswith("float"):
        return chance.normal(size=count).astype(dtype)
    return chance.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)


def swapped(keys: Keys, share: float) -> Keys:
    a, b = chance.integers(0, len(keys), (2, int(share * len(keys))))
    keys[a], keys[b] = keys[b], keys[a]
    return keys


SHAPES: dict[str, Callable[[int, str], Keys]] = {
    "random": spread,
    "nearly-sorted": lambda n, d: swapped(np.sort(spread(n, d)), 0.01),
    "organ-pipe": lambda n, d: np.minimum(np.arange(n), np.arange(n)[::-1]).astype(d),
    "zipf": lambda n, d: np.minimum(chance.zipf(1.3, n), 2**30).astype(d),
    "seven-values": lambda n, d: chance.choice(spread(7, d), n),
}
FURTHER_SHAPES: dict[str, Callable[[int, str], Keys]] = {
    "reversed": lambda n, d: np.sort(spread(n, d))[::-1].copy(),
    "sawtooth": lambda n, d: (np.arange(n) % max(2, n // 20)).astype(d),
    "jitter": lambda n, d: (np.arange(n) + chance.integers(0, 30, n)).astype(d),
    "ten-percent-swapped": lambda n, d: swapped(np.sort(spread(n, d)), 0.1),
    "hundred-values": lambda n, d: chance.choice(spread(100, d), n),
    "root-n-values": lambda n, d: chance.choice(spread(math.isqrt(n), d), n),
    "narrow": lambda n, d: chance.integers(0, 5000, n).astype(d),
    "mostly-zero": lambda n, d: spread(n, d) * (chance.random(n) < 0.2).astype(d),
    "strided": lambda n, d: spread(2 * n, d)[::2],
}


def speed_up(shape: str, count: int, dtype: str, backend: str) -> float:
    """Small inputs take turns, so that neither side's branches are learnt."""
    make = (SHAPES | FURTHER_SHAPES)[shape]
    inputs = [make(count, dtype) for _ in range(max(1, min(64, 200_000 // count)))]
    assert np.array_equal(kernelsweep.sort(inputs[0], backend=backend), np.sort(inputs[0]))
    ratios = []
    for _ in range(3 if count > 10**7 else 5 if count > 10**6 else 15):
        start = time.perf_counter()
        for keys in inputs:
            np.sort(keys)
        middle = time.perf_counter()
        for keys in inputs:
            kernelsweep.sort(keys, backend=backend)
        ratios.append((middle - start) / (time.perf_counter() - middle))
    return statistics.median(ratios)


def main(words: list[str]) -> None:
    sizes = [int(w) for w in words if w.isdecimal()] or [1000, 70_001, 3_000_001, 30_000_000]
    shapes = [w for w in words if w in SHAPES | FURTHER_SHAPES] or [
        *(FURTHER_SHAPES if "further" in words else SHAPES)
    ]
    dtypes = [w for w in words if w[-2:] in ("32", "64") and w[0].isalpha()] or [
        "int32",
        "float32",
        "int64",
        "float64",
    ]
    backend = next((w for w in words if w in ("none", "sse4", "avx2", "512y")), "native")
    every = []
    print(f"{'':20}" + "".join(f"{count:>{6 * len(dtypes) + 2},}" for count in sizes))
    for shape in shapes:
        rows = [[speed_up(shape, count, dtype, backend) for dtype in dtypes] for count in sizes]
        print(
            f"{shape:20}" + "".join("  " + "".join(f"{r:6.2f}" for r in row) for row in rows),
            flush=True,
        )
        every += [ratio for row in rows for ratio in row]
    print(f"geometric mean {statistics.geometric_mean(every):.2f}, least {min(every):.2f}")


main(sys.argv[1:])
