"""Time a warm call of kernelsweep.sort, or of numpy.sort, with the copy that each makes."""

import functools
import statistics
import sys
import time

import numpy as np

import kernelsweep

variant, count = sys.argv[1], 2 ** int(sys.argv[2])
sort = np.sort if variant == "numpy" else functools.partial(kernelsweep.sort, variant=variant)
seconds = []
for seed in range(8):
    keys = np.random.default_rng(seed).integers(-(2**31), 2**31, count, np.int32)
    start = time.perf_counter()
    result = sort(keys)
    seconds.append(time.perf_counter() - start)
assert np.array_equal(result, np.sort(keys))
print(f"{statistics.median(seconds[1:]):.9f} s")
