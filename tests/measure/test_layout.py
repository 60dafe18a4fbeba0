"""What lies where in memory varies from sample to sample."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from kernelsweep.backends.load_cpu import NativeLibrary
from kernelsweep.backends.placement import aligned_empty, input_array
from kernelsweep.backends.team import Team
from kernelsweep.kernels.sort.sorters_cpu import cpu_sorter
from kernelsweep.measure.executables import Mover
from kernelsweep.model.sample import Program
from project import command, needs

SHOWS_ITS_FILE = r"""
#include <stdio.h>
#include <sys/stat.h>
int main(void) {
  struct stat s;
  stat("/proc/self/exe", &s);
  printf("%lu %ld.%ld %ld\n", s.st_ino, s.st_ctim.tv_sec, s.st_ctim.tv_nsec, s.st_mtime);
}
"""


def test_a_samples_kernel_moves_within_its_page_and_still_sorts(built, monkeypatch):
    folder = built("sort.hybrid", "avx2", dtype="int32")

    def place():
        library = NativeLibrary(folder)
        return (
            ctypes.cast(library.function(library.facts["entries"][0]), ctypes.c_void_p).value % 4096
        )

    assert len({place() for _ in range(3)}) == 1
    monkeypatch.setenv("KERNELSWEEP_SEED", "1")
    assert len({place() for _ in range(20)}) > 10
    for seed in range(10):
        keys = np.random.default_rng(seed).integers(-(2**31), 2**31, 50_000, np.int32)
        expected = np.sort(keys)
        cpu_sorter("hybrid", folder, "int32")(keys, Team(1))
        assert np.array_equal(keys, expected)


def test_a_samples_data_moves_and_stays_aligned(monkeypatch):
    monkeypatch.setenv("KERNELSWEEP_SEED", "1")
    work, inputs = (
        [aligned_empty(5, "f8") for _ in range(50)],
        [input_array((2, 3)) for _ in range(50)],
    )
    assert {array.ctypes.data % 64 for array in work} == {0}
    assert {array.ctypes.data % 64 for array in inputs} == {0, 16, 32, 48}
    assert len({array.ctypes.data % 4096 for array in work}) > 20
    assert {array.shape for array in work + inputs} == {(5,), (2, 3)}


def test_each_round_runs_a_new_copy_and_the_control_has_its_own_build(direct):
    needs("cc")
    direct.write("main.c", SHOWS_ITS_FILE)
    build = "cc -o main main.c; echo built >>" + f"'{direct.folder}/builds'"
    direct.configure(
        b=command("./main; sleep 0.02", sources="main.c", build=build, rounds=4, control=True)
    )
    direct.run()
    assert (direct.folder / "builds").read_text() == "built\n" * 2
    ((_, *samples, _),) = direct.attempts()
    seen = [sample["stdout"].split() for sample in samples if sample["cell"] == 0]
    assert len({(inode, changed) for inode, changed, _ in seen}) == 4
    assert len({modified for *_, modified in seen}) == 1  # or `make` would see a change


def test_a_users_own_file_is_read_anew_and_left_as_it_is(tmp_path):
    needs("cc")
    program = tmp_path / "main"
    subprocess.run(["cc", "-xc", "-o", program, "-"], input=SHOWS_ITS_FILE, text=True, check=True)

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split("read_bytes:")[1].split()[0])

    before, status = bytes_read(), os.stat(program)
    Mover().move([Program([], {}, 1, executables=[program])])
    assert (os.stat(program).st_ino, os.stat(program).st_ctime_ns) == (
        status.st_ino,
        status.st_ctime_ns,
    )
    if subprocess.check_output(["stat", "-f", "-c%T", tmp_path]) == b"tmpfs\n":
        pytest.skip("a file in tmpfs has no other home than its pages")
    assert bytes_read() - before >= status.st_size
