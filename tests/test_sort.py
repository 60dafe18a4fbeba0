import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kernelsweep.backends.load_cuda import Device
from kernelsweep.measure.sample import WrongAnswer
from kernelsweep.suites.sort import sample_cuda
from kernelsweep.suites.sort.sample_cpu import fused_sorter
from kernelsweep.suites.sort.timing import time_sorts


def random_keys(count):
    return np.random.default_rng(count).integers(-(2**31), 2**31, count, np.int32)


def test_fused_sorts_every_power_of_two(built, cpu_backend):
    for log2n in range(22):
        keys = random_keys(2**log2n)
        expected = np.sort(keys)
        fused_sorter(built("sort.fused", cpu_backend), len(keys))(keys)
        np.testing.assert_array_equal(keys, expected)


@given(arrays(np.int32, st.integers(0, 3000)))
def test_fused_sorts_any_keys(built, cpu_backend, keys):
    expected = sorted(keys.tolist())
    fused_sorter(built("sort.fused", cpu_backend), len(keys))(keys)
    assert keys.tolist() == expected


def sorted_on_device(folder, variant, log2n):
    device = Device()
    keys = device.upload(random_keys(2**log2n))
    sample_cuda.bitonic_sorter(device, folder, variant, log2n)(keys)
    return np.array_equal(keys.get(), np.sort(random_keys(2**log2n)))


@pytest.mark.parametrize("variant", ["v0", "v1", "v2"])
@pytest.mark.parametrize("log2n", [0, 1, 5, 10, 11, 13])
def test_cuda_variants_sort(built, gpu, variant, log2n):
    assert sorted_on_device(built("sort.build_cuda", gpu, variant=variant), variant, log2n)


def test_launches_at_2_to_the_28():
    counts = [len(list(sample_cuda.launches(variant, 28, 10))) for variant in ("v0", "v1", "v2")]
    assert counts == [28 * 29 // 2, 1 + 18 + 18 * 19 // 2, 190]


def test_the_emulation_catches_a_missing_barrier(built, gpu, tmp_path):
    if gpu != "cuda":
        pytest.skip("tests the emulation")
    for name in ("kernel.cu", "kernel.cubin", "build.json"):
        shutil.copy(built("sort.build_cuda", gpu, variant="v2") / name, tmp_path)
    source = tmp_path / "kernel.cu"
    source.write_text(
        source.read_text().replace("__syncthreads();\n  first_stages", "first_stages")
    )
    assert not sorted_on_device(tmp_path, "v2", 10)


@pytest.mark.parametrize("damage", ["swap", "duplicate", "same sum"])
def test_the_check_catches_a_wrong_sort(damage):
    def timed(keys):
        keys.sort()
        edge = 2**16  # where the check's chunks meet
        if damage == "swap":
            keys[[edge - 1, edge]] = keys[[edge, edge - 1]]
        elif damage == "duplicate":
            keys[edge] = keys[edge - 1]
        else:
            keys[[0, -1]] += [1, -1]
        return {"sorting": 1.0}

    with pytest.raises(WrongAnswer):
        time_sorts(timed, 1, 17, "numpy")
