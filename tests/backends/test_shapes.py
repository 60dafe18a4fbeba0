"""Launch shapes: built for any GPU, and chosen by trials on it."""

import shutil
from dataclasses import replace

import pytest
from cuda.bindings import nvrtc

from kernelsweep.backends import shapes
from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.backends.load_cuda import Device
from kernelsweep.model.failure import Unavailable, WrongAnswer
from kernelsweep.model.machine import Target
from project import TESTS_ALL, shapes_in

ARCHITECTURES = [number for number in nvrtc.nvrtcGetSupportedArchs()[1] if number >= 70]
if not TESTS_ALL:  # other tests build for sm_86
    ARCHITECTURES = [min(ARCHITECTURES), 90, max(ARCHITECTURES)]
SPOILT_RESULT = ("[e] = value", "[e] = value * 1.001")
BUILDS = {
    "sort": ("sort.build_cuda", {"variant": "v2", "dtype": "int32"}, ("> encoded(b)", "< encoded(b)")),
    "me": ("me.codegen.emit_cuda", {"process": "g u > t t~ u"}, SPOILT_RESULT),
    "me, not in MadGraph's set": ("me.codegen.emit_cuda", {"process": "g c > g c"}, SPOILT_RESULT),
}  # fmt: skip


@pytest.mark.parametrize("number", ARCHITECTURES)
def test_the_defaults_build_within_the_least_shared_memory_of_any_gpu(built, number):
    target = Target("cuda", f"sm_{number}", shared_bytes=64 * 1024)  # a T4's
    sorts = [("hybrid", "int32"), ("fused", "float64"), ("v2", "float64")]
    sorts += [("hybrid", "float64"), ("fused", "int32")] * (number == 75 or TESTS_ALL)
    folders = [built("sort.build_cuda", target, variant=v, dtype=dtype) for v, dtype in sorts]
    process = "g g > t t~ g g" if number == 75 else "u u~ > t t~"
    folders.append(built("me.codegen.emit_cuda", target, process=process))
    for folder in folders:
        assert max(read_facts(one)["shared_bytes"] for one in shapes_in(folder)) <= 64 * 1024


def test_a_block_that_cannot_fit_is_refused(built):
    with pytest.raises(Unavailable, match="needs 66 KiB of shared memory, and this GPU has 64 KiB"):
        small = Target("cuda", "sm_75", shared_bytes=64 * 1024)
        built("sort.build_cuda", small, variant="fused", dtype="int32", block=512)


@pytest.mark.parametrize("name", BUILDS)
def test_the_fastest_right_shape_is_kept_for_its_gpu(built, gpu, tmp_path, monkeypatch, name):
    if gpu != "cuda":
        pytest.skip("plants its faults in the emulation")
    builder, options, fault = BUILDS[name]
    folder = shutil.copytree(
        built(builder, gpu, **options), tmp_path / "build", ignore=shutil.ignore_patterns("*.so")
    )

    def spoil(shape):
        (shape / "kernel.cu").write_text((shape / "kernel.cu").read_text().replace(*fault))

    first, second, *_ = shapes_in(folder)
    spoil(first)
    clock = iter(range(1, 1000))  # each shape is slower than those before it
    monkeypatch.setattr(Device, "seconds", lambda _, work: (work(), next(clock))[1])
    device = probe_hardware().gpu
    assert shapes.needs_trials(folder, device)
    shapes.run_trials(folder, device)
    best, facts = shapes.chosen(folder, device)
    assert (best, facts["shape"]) == (second, read_facts(second)["shape"])
    assert f"{read_facts(first)['shape']}: wrong answer" in facts["shapes_tried"]
    assert f"{facts['shape']}: 1.00" in facts["shapes_tried"]
    assert not shapes.needs_trials(folder, device)
    other = replace(device, name="Another")
    assert shapes.needs_trials(folder, other)

    spoilt = shutil.copytree(folder, tmp_path / "spoilt", ignore=shutil.ignore_patterns("*.so"))
    for shape in shapes_in(spoilt)[1:]:
        spoil(shape)
    with pytest.raises(WrongAnswer, match="every launch shape gives a wrong answer"):
        shapes.run_trials(spoilt, other)
