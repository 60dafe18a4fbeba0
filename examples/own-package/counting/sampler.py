import time

from kernelsweep.model.failure import WrongAnswer
from kernelsweep.model.sample import Timings


def sample(builds, seed, n):
    start = time.perf_counter()
    total = sum(range(n))
    seconds = time.perf_counter() - start
    if total != n * (n - 1) // 2:
        raise WrongAnswer(f"the sum is {total}")
    return Timings("Gauss's formula", [{"time": seconds}])
