import json

import numpy as np
import pytest

from kernelsweep.measure.sample import WrongAnswer
from kernelsweep.suites.me import model
from kernelsweep.suites.me.check import ALPHA_S, known_events
from kernelsweep.suites.me.kernel_cpu import CpuKernel
from kernelsweep.suites.me.kernel_cuda import CudaKernel
from kernelsweep.suites.me.process import parse_process
from kernelsweep.suites.me.reference import FOLDER

REFERENCES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
TOP_PAIRS = ["gg_ttx", "gg_ttxg", "gg_ttxgg"]


def assert_matches(kernel, name):
    points = REFERENCES[name]["points"]
    momenta = np.array([point["momenta"] for point in points])
    for field, width in (("me2", model.TOP_WIDTH), ("me2_zero_top_width", 0.0)):
        np.testing.assert_allclose(
            kernel(momenta, ALPHA_S, width), [p[field] for p in points], 1e-10
        )


@pytest.mark.parametrize("name", TOP_PAIRS)
def test_every_backend_matches_madgraph(built, cpu_backend, name):
    assert_matches(
        CpuKernel(built("me.emit_cpu", cpu_backend, process=REFERENCES[name]["process"])), name
    )


@pytest.mark.parametrize("name", TOP_PAIRS)
def test_cuda_matches_madgraph(built, gpu, name):
    assert_matches(
        CudaKernel(built("me.emit_cuda", gpu, process=REFERENCES[name]["process"])), name
    )


@pytest.mark.parametrize("wrong", [1 + 1e-9, np.nan])
def test_the_check_catches_a_wrong_value(wrong):
    known = known_events(parse_process("g g > t t~"), {})
    known.check(known.expected)
    with pytest.raises(WrongAnswer):
        known.check(known.expected * np.array([1] * 15 + [wrong]))
