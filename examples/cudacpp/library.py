"""Time a warm call of kernelsweep.matrix_element, and print it as check.exe would."""

import json
import sys
import time

import numpy as np

import kernelsweep
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.reference import reference_file

process, events = sys.argv[1], int(sys.argv[2])
points = json.loads(reference_file(parse_process(process)).read_text())["points"]
momenta = np.array([point["momenta"] for point in points] * (events // len(points)))
kernelsweep.matrix_element(process, momenta, backend="avx2")
start = time.perf_counter()
results = kernelsweep.matrix_element(process, momenta, backend="avx2")
seconds = time.perf_counter() - start
np.testing.assert_allclose(results[-len(points) :], [point["me2"] for point in points], 1e-10)
print(f"EvtsPerSec[MECalcOnly] (3a) = ( {len(momenta) / seconds:e} ) sec^-1")
