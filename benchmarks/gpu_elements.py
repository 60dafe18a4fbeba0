"""`kernelsweep.matrix_element` on a GPU, in turns with cudacpp: python benchmarks/gpu_elements.py FOLDER

The folder holds gg_tt.sa and the others, each with its check_cuda.exe in double and with cuBLAS.
Theirs is the kernels' rate (MECalcOnly), with or without cuBLAS, whichever is higher. Ours is a whole call.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import cupy
import numpy as np

import kernelsweep
from kernelsweep.kernels.me.check import known_points
from kernelsweep.kernels.me.physics.process import parse_process

TURNS = 3
LOG2_EVENTS = {"": 22, "g": 20, "gg": 19, "ggg": 16}


def theirs(gluons: str, with_blas: bool) -> float:
    (folder,) = Path(sys.argv[1]).glob(f"gg_tt{gluons}.sa/SubProcesses/P1_*")
    command = ["./check_cuda.exe", "-p", str(2 ** LOG2_EVENTS[gluons] // 256), "256", "1"]
    variables = os.environ | ({"CUDACPP_RUNTIME_BLASCOLORSUM": "1"} if with_blas else {})
    output = subprocess.check_output(command, cwd=folder, env=variables, text=True)
    return float(re.findall(r"EvtsPerSec\[MECalcOnly\].*= \( (\S+)", output)[0])


def ours(process: str, momenta: Any) -> float:
    start = time.perf_counter()
    kernelsweep.matrix_element(process, momenta, "cuda")
    return len(momenta) / (time.perf_counter() - start)


for gluons, log2_events in LOG2_EVENTS.items():
    process = " ".join(["g g > t t~", *gluons])
    known = known_points(parse_process(process), None)
    on_host = np.resize(known.momenta, (2**log2_events, *known.momenta.shape[1:]))
    on_gpu = cupy.asarray(on_host)
    for found in (
        kernelsweep.matrix_element(process, on_gpu).get(),
        kernelsweep.matrix_element(process, on_host, "cuda"),
    ):
        np.testing.assert_allclose(found, np.resize(known.values, len(found)), 1e-10)
    with_blas = theirs(gluons, True) > theirs(gluons, False)
    turns = [
        (theirs(gluons, with_blas), ours(process, on_gpu), ours(process, on_host))
        for _ in range(TURNS)
    ]
    cudacpp, device, host = map(statistics.median, zip(*turns, strict=True))
    ratios = sorted(own / other for other, own, _ in turns)
    print(
        f"{process}: cudacpp {cudacpp:.3g}{' with cuBLAS' * with_blas}, ours {device:.3g} "
        f"({device / cudacpp:.1f}; {ratios[0]:.1f} to {ratios[-1]:.1f}), from the host {host:.3g}",
        flush=True,
    )
