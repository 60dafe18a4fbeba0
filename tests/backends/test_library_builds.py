"""The library's builds on disk, from fresh processes."""

import os
import subprocess
import sys

import pytest

CALL = """
import sys, kernelsweep
event = [(500, 0, 0, 500), (500, 0, 0, -500), (500, 300, 0, 400), (500, -300, 0, -400)]
print(kernelsweep.matrix_element("g g > u u~", [event])[0], any("emit_cpu" in name for name in sys.modules))
"""
T, U = 0.1, 0.9  # -t / s and -u / s
TEXTBOOK = (4 * 3.141592653589793 * 0.118) ** 2 * (T * T + U * U) * (1 / (6 * T * U) - 3 / 8)


def compiled(cache, processes=1):
    """How many of the processes, which start together, had to compile."""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    started = [
        subprocess.Popen(
            [sys.executable, "-c", CALL], env=environment, stdout=subprocess.PIPE, text=True
        )
        for _ in range(processes)
    ]
    answers = [process.communicate()[0].split() for process in started]
    assert [float(value) for value, _ in answers] == pytest.approx([TEXTBOOK] * processes)
    return sum(flag == "True" for _, flag in answers)


def test_one_process_builds_for_all_and_a_damaged_build_is_replaced(tmp_path):
    assert (compiled(tmp_path, 4), compiled(tmp_path)) == (1, 0)
    (code,) = tmp_path.glob("kernelsweep/builds/*/kernel.o")
    code.write_bytes(code.read_bytes()[::-1])
    assert (compiled(tmp_path), compiled(tmp_path)) == (1, 0)


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert compiled(tmp_path / "file") == 1


def test_code_is_loaded_where_the_free_pages_lie_far_apart(built):
    """As they do beside CUDA, which reserves terabytes. Code reaches its constants within 2 GB only."""
    script = """
import ctypes, mmap, sys
from pathlib import Path
import numpy as np
from kernelsweep.kernels.me.check import ALPHA_S, PARAMETERS, known_points
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.physics.process import parse_process

known, libc = known_points(parse_process("g g > t t~ g"), None), ctypes.CDLL(None)
libc.mmap.restype, size_t = ctypes.c_void_p, ctypes.c_size_t
reserve = lambda size: libc.mmap(None, size_t(size), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
start = reserve(2**38)
while reserve(mmap.PAGESIZE) > start:
    pass
for hole in range(1, 32):  # the only free pages above the rest, each far from the next
    libc.munmap(ctypes.c_void_p(start + hole * 2**33), size_t(mmap.PAGESIZE))
found = CpuKernel(Path(sys.argv[1]))(known.momenta, ALPHA_S, PARAMETERS)
np.testing.assert_allclose(found, known.values, 1e-10)
"""
    folder = built("me.codegen.emit_cpu", "native", process="g g > t t~ g")
    subprocess.run([sys.executable, "-c", script, folder], check=True)
