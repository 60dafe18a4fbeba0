"""The library on a GPU: arrays that lie there, and arrays from the host."""

import os

import numpy as np
import pytest
from test_me import points

import kernelsweep
from kernelsweep.backends import transfer
from kernelsweep.backends.load_cuda import Device

pytestmark = pytest.mark.usefixtures("own_cache", "gpu")
real_gpu = pytest.mark.skipif(not os.environ.get("KERNELSWEEP_TEST_GPU"), reason="needs a real GPU")
KEYS = np.random.default_rng(1).integers(-(2**31), 2**31, 20_000, np.int32)
PROCESS, MOMENTA, EXPECTED = "g g > t t~", points("gg_ttx"), points("gg_ttx", "me2")


class WithDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class WithInterface:
    def __init__(self, array):
        self._owner, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


@pytest.fixture(params=[lambda array: array, WithDlpack, WithInterface])
def on_gpu(request):
    return lambda array: request.param(Device().upload(array))


def test_a_device_array_is_sorted_there(on_gpu, monkeypatch):
    kernelsweep.sort(on_gpu(KEYS[:5]))
    monkeypatch.delattr(transfer, "in_parts")  # every way through the host
    result = kernelsweep.sort(on_gpu(KEYS))
    assert isinstance(result, Device().cupy.ndarray)
    np.testing.assert_array_equal(result.get(), np.sort(KEYS))


@pytest.mark.parametrize("variant", ["hybrid", "v2", "cupy"])
@pytest.mark.parametrize("part", [np.s_[:0], np.s_[:1], np.s_[1:700], np.s_[::-7]])
def test_any_slice_of_keys(variant, part):
    theirs = Device().upload(KEYS)
    np.testing.assert_array_equal(
        kernelsweep.sort(theirs[part], variant).get(), np.sort(KEYS[part])
    )
    np.testing.assert_array_equal(theirs.get(), KEYS)


@pytest.mark.parametrize("keys", [KEYS, KEYS[::-3], KEYS.astype(">i4"), KEYS[:0]])
def test_host_keys_go_in_parts(keys, monkeypatch):
    monkeypatch.setattr(transfer, "PART_BYTES", 3000)
    np.testing.assert_array_equal(kernelsweep.sort(keys, backend="cuda"), np.sort(keys))


def test_device_momenta_with_an_alpha_s_from_anywhere(on_gpu):
    alpha_s = np.linspace(0.1, 0.2, len(MOMENTA))
    for given, values in [
        (None, 0.118),
        (alpha_s, alpha_s),
        (on_gpu(alpha_s), alpha_s),
        (on_gpu(alpha_s[:1]), 0.1),
    ]:
        found = kernelsweep.matrix_element(PROCESS, on_gpu(MOMENTA), alpha_s=given)
        np.testing.assert_allclose(found.get(), EXPECTED * (values / 0.118) ** 2, 1e-10)


def test_device_momenta_of_any_type_and_strides():
    theirs = Device().upload(MOMENTA)
    found = kernelsweep.matrix_element(PROCESS, theirs[::-3])
    np.testing.assert_allclose(found.get(), EXPECTED[::-3], 1e-10)
    found = kernelsweep.matrix_element(PROCESS, theirs.astype(np.float32))
    np.testing.assert_allclose(found.get(), EXPECTED, 1e-4)
    assert kernelsweep.matrix_element(PROCESS, theirs[:0]).shape == (0,)


def test_host_momenta_go_in_parts(monkeypatch):
    monkeypatch.setattr(transfer, "PART_BYTES", 700)
    alpha_s = np.linspace(0.1, 0.2, len(MOMENTA))
    found = kernelsweep.matrix_element(PROCESS, MOMENTA[::-1], "cuda", alpha_s=alpha_s)
    np.testing.assert_allclose(found, EXPECTED[::-1] * (alpha_s / 0.118) ** 2, 1e-10)


@pytest.mark.parametrize("lies_on_gpu", [False, True])
def test_the_first_bad_event_is_named(lies_on_gpu):
    move = Device().upload if lies_on_gpu else np.asarray
    momenta, alpha_s = MOMENTA.copy(), np.full(len(MOMENTA), 0.1)
    momenta[[5, 11], 2, 1] += 50
    with pytest.raises(ValueError, match=r"event 5: particle 2 \(t\)"):
        kernelsweep.matrix_element(PROCESS, move(momenta), "cuda")
    alpha_s[7] = -0.1  # whose square would pass
    with pytest.raises(ValueError, match=r"is -0.1 \(event 7\)"):
        kernelsweep.matrix_element(PROCESS, move(MOMENTA), "cuda", alpha_s=move(alpha_s))


def test_what_cannot_be_done_with_a_device_array():
    upload = Device().upload
    with pytest.raises(ValueError, match="on a GPU, and the backend is 'avx2'"):
        kernelsweep.sort(upload(KEYS), backend="avx2")
    with pytest.raises(ValueError, match="one dimension"):
        kernelsweep.sort(upload(MOMENTA))
    with pytest.raises(TypeError, match="not int16"):
        kernelsweep.sort(upload(KEYS.astype(np.int16)))


@real_gpu
def test_the_work_follows_the_callers_stream():
    """On any other stream, it would read the arrays before they are filled."""
    cupy = Device().cupy
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() < t + 200000000;); }',
        "spin",
    )
    for call, given, expected in [
        (kernelsweep.sort, KEYS, np.sort(KEYS)),
        (lambda momenta: kernelsweep.matrix_element(PROCESS, momenta), MOMENTA, EXPECTED),
    ]:
        call(source := cupy.asarray(given))
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True):
            late = cupy.zeros_like(source)
            spin((1,), (1,), ())
            late[...] = source
            np.testing.assert_allclose(call(late).get(), expected, 1e-10)


@real_gpu
def test_a_tensor_on_a_stream_of_torch():
    torch = pytest.importorskip("torch")
    kernelsweep.sort(Device().upload(KEYS))
    with torch.cuda.stream(torch.cuda.Stream()):
        source = torch.as_tensor(KEYS, device="cuda")
        late = torch.zeros_like(source)
        torch.cuda._sleep(200_000_000)
        result = torch.from_dlpack(kernelsweep.sort(late.copy_(source)))
        np.testing.assert_array_equal(result.cpu(), np.sort(KEYS))
