"""The `python` suite's `time` beside timeit's, for functions of 100 ns to 1 s.

The two take turns, each in a fresh process, so that the machine's drift hits both alike.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FILE = """
def arguments(n):
    return range(n)

def count(numbers):
    for _ in numbers:
        pass
"""
TIMEIT = """
import statistics, sys, timeit
from mine import arguments, count
n = int(sys.argv[1])
timer = timeit.Timer("f(numbers)", f"f, numbers = count, arguments({n})", globals=globals())
number = max(1, 200_000 // (n + 10))
print(statistics.median(timer.repeat(max(1, min(50, 10**7 // n)), number)) / number)
"""
SIZES = (5, 150, 6000, 60_000, 6_000_000, 60_000_000)
PAIRS = 41


def ours(n: int) -> float:
    cell = {"variant": "count", "backend": "native", "threads": 1, "n": n}
    options = {"file": "mine.py", "cell": cell, "variants": ["count"], "references": []}
    asked = json.dumps(options | {"tolerance": None, "rng_seed": 1, "folder": "cache"})
    sampler = ["-m", "kernelsweep.measure", "kernelsweep.suites.python.sample", "{}", asked]
    return json.loads(subprocess.check_output([sys.executable, *sampler]))["repeats"][0]["time"]


def theirs(n: int) -> float:
    return float(subprocess.check_output([sys.executable, "-c", TIMEIT, str(n)]))


os.chdir(tempfile.mkdtemp())
os.environ["KERNELSWEEP_SEED"] = "1"
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
Path("mine.py").write_text(FILE)
for size in SIZES:
    pairs = [(ours(size), theirs(size)) for _ in range(PAIRS if size < 10**7 else 15)]
    low, middle, high = statistics.quantiles(a / b for a, b in pairs)
    seconds = statistics.median(b for _, b in pairs)
    print(f"timeit {seconds:.3g} s: ours is {middle:.3f} of it (quartiles {low:.3f}, {high:.3f})")
