"""The CUDA sorts against numpy."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from test_sort import any_bits, assert_sorted

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.sort import tiles
from kernelsweep.kernels.sort.keytypes import DTYPES
from kernelsweep.kernels.sort.sorters_cuda import bitonic_launches, cuda_sorter
from kernelsweep.model.failure import Unavailable
from kernelsweep.suites.sort import sample_cuda
from project import shapes_in

GPU_VARIANTS = ["v0", "v1", "v2", "fused", "hybrid"]
# From random numbers between -2e9 and 2e9, each for another path through `hybrid`.
SKEWS = {
    "uniform": lambda u: u,
    "sorted": np.sort,
    "reversed": lambda u: np.sort(u)[::-1],
    "equal": lambda u: u * 0 + 3,
    "equal but for one": lambda u: np.arange(len(u)) == len(u) // 3,
    "seven values": lambda u: u[np.int64(u) % 7],
    "fifty neighbours": lambda u: np.int64(u) % 50,
    "a thousand neighbours": lambda u: np.int64(u) % 1000,
    "every magnitude": lambda u: 2 ** (np.abs(u) / 2e9 * 31),
    "copies among others": lambda u: np.where(u < 0, u[np.int64(u) % 30], u),
    "zipf": lambda u: u[np.int64(len(u) ** (np.abs(u) / 2e9)) - 1],
    "thirty copies of each": lambda u: u[np.int64(u) % (len(u) // 30)],
    "clusters": lambda u: u[np.int64(u) % 400] + np.int64(u) % 997,
    "outliers": lambda u: np.concatenate([np.int64(u) % 3, 2 ** np.arange(31)]),
}


def on_gpu(folder, keys):
    """Sorted from another array, which must stay as it is, and in place."""
    device = Device()
    sorter, theirs = cuda_sorter(device, folder), device.upload(keys)
    sorter.sort(copy := device.empty(len(keys), keys.dtype), theirs)
    assert theirs.get().tobytes() == keys.tobytes()
    if len(keys) < 50_000:
        sorter.sort(theirs)
        assert theirs.get().tobytes() == copy.get().tobytes()
    return copy.get()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("variant", GPU_VARIANTS)
@settings(max_examples=8)
@given(data=st.data())
def test_cuda_variants_equal_numpy(built, gpu, variant, dtype, data):
    few = data.draw(arrays(dtype, st.integers(1, 20)))
    count = data.draw(st.sampled_from([0, 70, 1100]))
    keys = np.concatenate(
        [few, np.resize(few, count), any_bits(data.draw(st.integers(0, count // 2)), dtype)]
    )
    result = on_gpu(built("sort.build_cuda", gpu, variant=variant, dtype=dtype, block=32), keys)
    np.testing.assert_array_equal(result, np.sort(keys))
    assert sorted(map(bytes, result[:, None])) == sorted(map(bytes, keys[:, None]))


@pytest.mark.parametrize(
    ("variant", "block", "count"),
    [
        ("v0", 512, 2**12),
        ("v1", 512, 2**12),
        ("v2", "auto", 5000),
        ("fused", "auto", 2**16),
        ("fused", 512, 2**18),
        ("fused", 32, 2**17),
        ("hybrid", "auto", 100_000),
        ("hybrid", 1024, 40_000),
    ],
)
def test_cuda_variants_over_many_blocks(built, gpu, variant, block, count):
    keys = any_bits(count, "int32")
    for shape in shapes_in(
        built("sort.build_cuda", gpu, variant=variant, dtype="int32", block=block)
    ):
        assert_sorted(on_gpu(shape, keys), keys)


@pytest.mark.parametrize(("dtype", "block"), [("int32", 32), ("float64", 32), ("int32", 256)])
@pytest.mark.parametrize("skew", SKEWS)
def test_skewed_keys_do_not_break_the_cuda_hybrid(built, gpu, dtype, block, skew):
    count = 2**18 + 5 if (skew, block) == ("uniform", 32) else 20_011
    count *= 1 if gpu == "cuda" else 50  # a real GPU has time for more
    keys = SKEWS[skew](np.random.default_rng(1).uniform(-2e9, 2e9, count)).astype(dtype)
    folder = built("sort.build_cuda", gpu, variant="hybrid", dtype=dtype, block=block)
    assert_sorted(on_gpu(folder, keys), keys)


@pytest.mark.parametrize(("dtype", "block"), [("int32", 32), ("float64", 32), ("int32", 256)])
@given(data=st.data())
def test_crowded_bins_of_one_bucket(built, gpu, dtype, block, data):
    """Neighbouring values share a bin, at the ends of the type's range too."""
    folder = built("sort.build_cuda", gpu, variant="hybrid", dtype=dtype, block=block)
    bits = np.dtype(f"int{8 * np.dtype(dtype).itemsize}")
    ends = [np.iinfo(bits).min, 0, np.iinfo(bits).max - 40]
    starts = st.sampled_from(ends) | st.integers(ends[0], ends[-1])
    chance, values = np.random.default_rng(data.draw(st.integers(0, 99))), [*ends]
    for start in data.draw(st.lists(starts, min_size=1, max_size=12)):
        width = data.draw(st.sampled_from([1, 2, 5, 32, 33, 41]))
        values += [start + int(x) for x in chance.integers(0, width, data.draw(st.integers(1, 40)))]
        values += [start + int(chance.integers(width))] * data.draw(st.sampled_from([0, 17, 300]))
    keys = chance.permutation(np.array(values, bits))[: read_facts(folder)["bucket_keys"]]
    assert_sorted(on_gpu(folder, keys.view(dtype)), keys.view(dtype))


def with_source_changed(folder, copy, old, new):
    """For the emulation, which runs the source."""
    for name in ("kernel.cubin", "build.json"):
        shutil.copy(folder / name, copy)
    source = (folder / "kernel.cu").read_text()
    assert old in source
    (copy / "kernel.cu").write_text(source.replace(old, new))
    return copy


def test_only_distinct_keys_need_the_merge(built, gpu, tmp_path):
    if gpu != "cuda":
        pytest.skip("changes the source")
    folder = built("sort.build_cuda", gpu, variant="hybrid", dtype="int32", block=256)
    folder = with_source_changed(folder, tmp_path, "else merge_sort(staged, count);", "")
    random = np.random.default_rng(1).uniform(-2e9, 2e9, 60_000)
    for skew, needs_it in (("zipf", False), ("thirty copies of each", False), ("clusters", True)):
        keys = SKEWS[skew](random).astype("int32")
        assert np.array_equal(on_gpu(folder, keys), np.sort(keys)) != needs_it


@pytest.mark.parametrize("case", ["floats around zero", "one value among its neighbours"])
def test_uneven_keys_take_few_levels(built, gpu, monkeypatch, case):
    chance = np.random.default_rng(1)
    if case == "floats around zero":
        keys, most = chance.uniform(-1, 1, 2**20).astype("float32"), 2
    else:  # at every distance, so that dividing the range alone takes seven or eight levels
        near = chance.integers(1, 2**20, 300) << chance.integers(0, 42, 300) >> 10
        keys = np.concatenate([near, -near, np.zeros(60_000, "int64")])
        keys, most = chance.permutation(keys), 5  # four, unless the middle key is a neighbour
    folder = built("sort.build_cuda", gpu, variant="hybrid", dtype=keys.dtype.name, block=32)
    device, launches = Device(), []
    sorter, theirs = cuda_sorter(device, folder), device.upload(keys)
    launch = sorter._launch
    monkeypatch.setattr(sorter, "_launch", lambda *a: (launches.append(a[0]), launch(*a)))
    sorter.sort(theirs)
    assert_sorted(theirs.get(), keys)
    assert 0 < launches.count("place_parts") <= most


def test_passes_at_2_to_the_28(built):
    counts = [len(list(bitonic_launches(variant, 28, 10))) for variant in ("v0", "v1", "v2")]
    assert counts == [28 * 29 // 2, 1 + 18 + 18 * 19 // 2, 190]
    facts = read_facts(built("sort.build_cuda", "cuda", variant="fused", dtype="int32", block=512))
    assert len(tiles.plan(28, facts["tile_bits"], facts["register_bits"])) <= 27


@pytest.mark.parametrize("log2n", range(14, 36))
def test_the_plan_takes_every_step_of_the_network_in_order(log2n):
    taken = [
        one.bits[round_.window + bit]
        for one in tiles.plan(log2n, 14, 5)
        for round_ in one.rounds
        for bit in reversed(range(5))
        if round_.steps >> bit & 1
    ]
    assert taken == [bit for stage in range(1, log2n + 1) for bit in reversed(range(stage))]


@pytest.mark.parametrize(
    ("variant", "after"), [("v2", "\n  first_stages"), ("fused", "\n      with_shared<false>")]
)
def test_the_emulation_catches_a_missing_barrier(built, gpu, tmp_path, variant, after):
    if gpu != "cuda":
        pytest.skip("tests the emulation")
    folder = built("sort.build_cuda", gpu, variant=variant, dtype="int32", block=512)
    with_source_changed(folder, tmp_path, f"__syncthreads();{after}", after)
    keys = any_bits(1024, "int32")
    cuda_sorter(Device(), tmp_path).sort(theirs := Device().upload(keys))
    assert not np.array_equal(theirs.get(), np.sort(keys))


def test_a_gpu_sample(built, gpu):
    builds = {"kernel": built("sort.build_cuda", gpu, variant="v2", dtype="int32", block=512)}
    builds["keys"] = built("sort.keys", "native", dtype="int32")
    options = {
        "variant": "v2",
        "n": 2048,
        "dtype": "int32",
        "distribution": "uniform",
        "repeats": 2,
    }
    options |= {"memory": "pinned", "host_bytes": 1}
    assert [
        r["passes"] for r in sample_cuda.sample(builds, 1, device_bytes=1, **options).repeats
    ] == [3, 3]
    with pytest.raises(Unavailable, match=r"needs 1 TiB of memory, and .*iB are free on the GPU"):
        sample_cuda.sample(builds, 1, device_bytes=2**40, **options)
