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
