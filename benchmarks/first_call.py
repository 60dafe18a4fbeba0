"""Time a fresh process from importing the package to its first small result, and then a warm call.

first_call.py sort|PROCESS
"""

import json
import sys
import time
import timeit
from pathlib import Path

import numpy as np

kernel = sys.argv[1]
if kernel == "sort":
    arguments = [np.arange(1000) * 7919 % 1009]
else:
    name = kernel.translate(str.maketrans(">~+-", "_xpm", " "))
    folder = Path(__file__).parents[1] / "workflow/scripts/kernelsweep/kernels/me/madgraph"
    arguments = [
        kernel,
        np.array([json.loads((folder / f"{name}.json").read_text())["points"][0]["momenta"]]),
    ]

start = time.perf_counter()
import kernelsweep  # noqa: E402

function = kernelsweep.sort if kernel == "sort" else kernelsweep.matrix_element
function(*arguments)
print(f"first {time.perf_counter() - start:.6f} s")
print(f"warm {timeit.timeit(lambda: function(*arguments), number=100) / 100:.9f} s")
