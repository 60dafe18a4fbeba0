import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import kernelsweep
from kernelsweep.backends.targets import CPU_BACKENDS
from kernelsweep.backends.team import Team
from kernelsweep.kernels.sort.keytypes import DISTRIBUTIONS, DTYPES
from kernelsweep.kernels.sort.sorters_cpu import cpu_sorter
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.suites.sort.timing import KeyTools, time_sorts
from project import TESTS_ALL

pytestmark = pytest.mark.usefixtures("own_cache")
# `adaptive` is slow to build, and the library's tests cover `native`.
SOME = [
    ("none", "float64"),
    ("sse4", "int32"),
    ("avx2", "int32"),
    ("avx2", "float64"),
    ("512y", "int32"),
]
CPU_BUILDS = [
    (variant, *build)
    for variant in ("fused", "adaptive")
    for build in itertools.product(CPU_BACKENDS, ("int32", "float64"))
    if variant == "fused" or build in SOME or TESTS_ALL
]


def any_bits(count, dtype):
    """For floats, that includes NaNs of both signs and denormals."""
    return (
        np.random.default_rng(count)
        .integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8)
        .view(dtype)
    )


def shaped(seed, most, dtype):
    """A few stretches, each with some structure that a sort may exploit, and a few keys that spoil it."""
    chance, stretches = np.random.default_rng(seed), []
    for count in chance.integers(1, most, chance.choice([1, 1, 2, 5])):
        values = any_bits(int(count ** chance.random()), dtype)
        if chance.random() < 0.4:  # neighbours, perhaps across zero or an end of the range
            bits = f"uint{8 * values.itemsize}"
            start = chance.choice(
                [*values.view(bits)[:1], *np.array([0, np.iinfo(bits).max // 2], bits)]
            )
            values = (np.arange(len(values), dtype=bits) - len(values) // 2 + start).view(dtype)
        picks = [chance.integers(0, 2**30, count), chance.zipf(1.5, count), np.arange(count)]
        keys = values[picks[chance.integers(3)] % len(values)]
        keys = [keys, keys, np.sort(keys), np.sort(keys)[::-1]][chance.integers(4)]
        spoilt = chance.integers(0, count, int(count * chance.choice([0, 0, 0.001, 0.03, 0.2])))
        keys[spoilt] = any_bits(len(spoilt), dtype)
        stretches.append(keys)
    return np.concatenate(stretches)


def assert_sorted(result, keys):
    assert result.dtype == keys.dtype
    np.testing.assert_array_equal(result, np.sort(keys))
    bits = f"uint{8 * keys.itemsize}"
    np.testing.assert_array_equal(np.sort(result.view(bits)), np.sort(keys.view(bits)))


@pytest.fixture(scope="module")
def generated(built):
    def generate(count, dtype, distribution):
        keys = np.empty(count, dtype)
        KeyTools(built("sort.keys", "native", dtype=dtype)).generate(keys, distribution, count)
        return keys

    return generate


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("variant", ["plain", "fused", "adaptive"])
@given(data=st.data())
def test_the_library_equals_numpy(variant, dtype, data):
    few = data.draw(arrays(dtype, st.integers(0, 40)))  # with extremes, infinities and NaN
    count = data.draw(st.sampled_from([0, 0, 200, 2049, 9000]))
    keys = np.concatenate(
        [
            few,
            np.resize(few, count * bool(len(few))),
            any_bits(data.draw(st.integers(0, count)), dtype),
        ]
    )
    keys = keys[:: data.draw(st.sampled_from([1, 2, -1]))]
    before = keys.tobytes()
    result = kernelsweep.sort(keys, variant=variant)
    assert keys.tobytes() == before
    np.testing.assert_array_equal(result, np.sort(keys))
    assert sorted(map(bytes, result[:, None])) == sorted(map(bytes, keys[:, None]))


@pytest.mark.parametrize("dtype", DTYPES)
@settings(max_examples=150)
@given(seed=st.integers(0, 2**32), most=st.sampled_from([400, 3000, 3000, 50_000]))
def test_the_default_on_keys_with_structure(dtype, seed, most):
    keys = shaped(seed, most, dtype)
    keys.flags.writeable = False
    before = keys.tobytes()
    assert_sorted(kernelsweep.sort(keys), keys)
    assert_sorted(kernelsweep.sort(keys[::-1]), keys)
    assert keys.tobytes() == before


def test_the_hybrid_by_itself():
    keys = shaped(1, 200_000, "float32")
    assert_sorted(kernelsweep.sort(keys, variant="hybrid", threads=2), keys)


def test_the_library_refuses_what_it_cannot_sort():
    assert kernelsweep.sort(np.array([3, 1, 256], ">i4")).tolist() == [1, 3, 256]
    assert kernelsweep.sort([3, 1, 2], variant="numpy").tolist() == [1, 2, 3]
    with pytest.raises(TypeError, match="not int8"):
        kernelsweep.sort(np.zeros(3, np.int8))
    for options, message in [
        ({"variant": "fuse"}, "Did you mean 'fused'"),
        ({"variant": "v0"}, "no variant v0"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernelsweep.sort([1], **options)
    with pytest.raises(ValueError, match="one dimension"):
        kernelsweep.sort([[1]])


@pytest.mark.parametrize(("variant", "backend", "dtype"), CPU_BUILDS)
def test_every_cpu_backend(built, generated, variant, backend, dtype):
    sort = cpu_sorter(variant, built(f"sort.{variant}", backend, dtype=dtype), dtype)
    cases = [(generated(2**log2n, dtype, "uniform"), 1) for log2n in range(19)]
    cases += [
        (generated(140_001, dtype, kind), threads)
        for kind, threads in zip(DISTRIBUTIONS, (2, 1, 3, 4, 2, 3), strict=True)
    ]
    cases += [(np.full(70_000, value, dtype), 2) for value in (0, np.iinfo(np.int32).max)]
    cases += [(shaped(seed, 60_000, dtype), 1 + seed % 2) for seed in range(30)]
    for keys, threads in [*cases, (generated(2**20, dtype, "uniform"), 17)]:
        result = keys.copy()
        sort(result, Team(threads))
        assert_sorted(result, keys)


def test_the_peer_with_threads():
    keys = any_bits(200_000, "int32")
    assert_sorted(kernelsweep.sort(keys, variant="numpy", threads=3), keys)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_distributions(generated, dtype):
    keys = {kind: generated(10_000, dtype, kind) for kind in DISTRIBUTIONS}
    low, high = (-1, 1) if "float" in dtype else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    quartiles = (np.quantile(keys["uniform"].astype(float), [0.25, 0.75]) - low) / (
        float(high) - low
    )
    assert quartiles == pytest.approx([0.25, 0.75], abs=0.02)
    assert np.all(keys["sorted"][1:] > keys["sorted"][:-1])
    assert np.array_equal(keys["reversed"], keys["sorted"][::-1])
    assert len(np.unique(keys["few-distinct"])) == 16
    assert 0 < np.median(keys["skewed"]) < high / 1000 < keys["skewed"].max()
    copies = np.sort(np.unique(keys["zipf"], return_counts=True)[1])[::-1]
    shares = [copies[:commonest].sum() / 10_000 for commonest in (1, 9, 99)]
    assert shares == pytest.approx([np.log10(2) / 4, 1 / 4, 2 / 4], abs=0.02)


@pytest.mark.parametrize("damage", ["swap", "duplicate", "same sum"])
def test_the_check_catches_a_wrong_sort(built, damage):
    def timed(keys):
        keys.sort()
        if damage == "swap":
            keys[[-2, -1]] = keys[[-1, -2]]
        elif damage == "duplicate":
            keys[9] = keys[8]
        else:
            keys[[0, -1]] += [1, -1]
        return {"sorting": 1.0}

    options = {"variant": "numpy", "repeats": 1, "distribution": "uniform"}
    with pytest.raises(WrongAnswer):
        time_sorts(
            timed,
            np.empty(1000, np.int32),
            KeyTools(built("sort.keys", "native", dtype="int32")),
            1,
            **options,
        )
