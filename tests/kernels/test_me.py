"""Matrix elements against MadGraph, and against what physics says of them."""

import itertools
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.transform import Rotation

import kernelsweep
from kernelsweep.backends.targets import CPU_BACKENDS
from kernelsweep.kernels.me.check import ALPHA_S, PARAMETERS, TOLERANCES, Checker, boosted
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.kernel_cuda import CudaKernel
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.reference import FOLDER
from kernelsweep.model.failure import Unavailable, WrongAnswer
from kernelsweep.suites.me import sample_cuda
from project import SHARED, TESTS_ALL, needs_shared, shapes_in

pytestmark = pytest.mark.usefixtures("own_cache")
REFERENCES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
KINDS = ["gg_ttx", "gg_ttxg", "gg_ttxgg", "gg_ggg", "gu_ttxu", "uu_epemuu", "epem_mupmum"]
KINDS = list(REFERENCES) if TESTS_ALL else KINDS
VARIANTS = [
    {"precision": "single"},
    {"precision": "mixed"},
    {"order": "first-use"},
    {"order": "shuffle-1"},
    {"order": "shuffle-2"},
    {"inline": "true"},
    {"inline": "true", "precision": "mixed"},
    {"parameters": "compiled"},
]
STABLE_TOP = np.array(standard_model.parameters(top_width=0))


def points(name, field="momenta"):
    return np.array([point[field] for point in REFERENCES[name]["points"]])


@pytest.fixture(scope="module")
def kernel(built):
    def kernel(name, backend="native", **options):
        options["process"] = REFERENCES[name]["process"]
        if backend in CPU_BACKENDS:
            return CpuKernel(built("me.codegen.emit_cpu", backend, **options))
        return CudaKernel(shapes_in(built("me.codegen.emit_cuda", backend, **options))[-1])

    return kernel


def assert_matches(kernel, name, tolerance=1e-10, widths=2):
    for field, parameters in [("me2", PARAMETERS), ("me2_zero_top_width", STABLE_TOP)][:widths]:
        np.testing.assert_allclose(
            kernel(points(name), ALPHA_S, parameters), points(name, field), tolerance
        )


@pytest.mark.parametrize("name", REFERENCES)
def test_every_process_matches_madgraph(kernel, name):
    assert_matches(kernel(name), name)


@pytest.mark.parametrize("name", KINDS)
def test_every_backend_matches_madgraph(kernel, cpu_backend, name):
    assert_matches(kernel(name, cpu_backend), name)


@pytest.mark.parametrize(
    "name", dict.fromkeys([*KINDS, "gg_ttxggg"])
)  # which outgrows shared memory
def test_every_launch_shape_matches_madgraph(built, gpu, name):
    for shape in shapes_in(built("me.codegen.emit_cuda", gpu, process=REFERENCES[name]["process"])):
        assert_matches(CudaKernel(shape), name)


@needs_shared
def test_the_shipped_values_are_the_published_ones():
    for path in SHARED.glob("me-reference/*.json"):
        name, field = path.name.split(".")[0], "me2_zero_top_width" if "wt0" in path.name else "me2"
        published = json.loads(path.read_text())
        assert [point["me2"] for point in published["points"]] == points(name, field).tolist()
        assert [point["momenta"] for point in published["points"]] == points(name).tolist()


@pytest.mark.parametrize(
    ("name", "backend"),
    [("gg_ttx", "none"), ("gu_epemug", "native"), ("gg_ttx", "cuda")]
    + [("gu_epemug", "none"), ("gg_ttx", "native"), ("gu_epemug", "cuda")] * TESTS_ALL,
)
def test_each_axis_is_another_build_with_the_right_answer(kernel, gpu, backend, name):
    backend = gpu if backend == "cuda" else backend
    variants = [{}, *VARIANTS] + [{"block": 96}, {"block": 1024}] * (backend not in CPU_BACKENDS)
    codes = []
    for options in variants:
        made = kernel(name, backend, **options)
        assert_matches(made, name, TOLERANCES[options.get("precision", "double")], widths=1)
        codes.append((made.facts["code_sha256"], made.facts.get("block")))
    # On a GPU, the trials may choose to inline where that is left open.
    may_repeat = sum("inline" in options for options in variants) * (backend == "cuda")
    assert len(set(codes)) >= len(variants) - may_repeat


def test_an_inline_build_that_is_too_large_is_refused(kernel, gpu):
    with pytest.raises(Unavailable, match="too large to compile inline"):
        kernel("gg_ttxgg", gpu, inline="true")


@pytest.mark.parametrize("backend", ["native", "cuda"])
@pytest.mark.parametrize("count", [1, 3, 17, 67])
def test_any_number_of_events_each_with_its_own_alpha_s(kernel, gpu, backend, count):
    momenta, expected = (
        np.resize(points("gg_ttx"), (count, 4, 4)),
        np.resize(points("gg_ttx", "me2"), count),
    )
    alpha_s = np.linspace(0.1, 0.2, count)
    results = np.zeros(count + 1)
    kernel("gg_ttx", gpu if backend == "cuda" else backend)(
        momenta, alpha_s, PARAMETERS, results[:count]
    )
    np.testing.assert_allclose(results, [*(expected * (alpha_s / 0.118) ** 2), 0], 1e-10)


def phase_space(made, name, events, seed):
    particles = points(name).shape[1]
    momenta = np.empty((events, particles, 4))
    made.phase_space(np.random.default_rng(seed).random((events, 4 * particles - 8)), momenta)
    return momenta


PHYSICS = ["gg_ttxgg", "gg_ggg", "uu_epemuu", "gg_uuxuux", "epem_ttxg"]


@pytest.mark.parametrize("name", PHYSICS)
@settings(max_examples=10)
@given(st.integers(0, 2**32), st.floats(-2, 2))
def test_lorentz_and_gauge_invariance(kernel, name, seed, rapidity):
    """Polarisations have no time part in any frame, so a boost is a change of gauge too."""
    made = kernel(name)
    momenta = phase_space(made, name, 8, seed)
    moved = momenta.copy()
    moved[..., 1:] = moved[..., 1:] @ Rotation.random(rng=seed).as_matrix()
    moved = boosted(moved, rapidity, axis=2)
    np.testing.assert_allclose(
        made(moved, ALPHA_S, STABLE_TOP), made(momenta, ALPHA_S, STABLE_TOP), 1e-7
    )


@pytest.mark.parametrize("name", PHYSICS[:4])
@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_identical_particles_can_be_exchanged(kernel, name, seed):
    made, pdg_ids = kernel(name), parse_process(REFERENCES[name]["process"]).pdg_ids
    momenta = phase_space(made, name, 8, seed)
    for a, b in [(0, 1), *itertools.combinations(range(2, len(pdg_ids)), 2)]:
        if pdg_ids[a] == pdg_ids[b]:
            swapped = momenta.copy()
            swapped[:, [a, b]] = momenta[:, [b, a]]
            np.testing.assert_allclose(
                made(swapped, ALPHA_S, PARAMETERS), made(momenta, ALPHA_S, PARAMETERS), 1e-8
            )


def test_rambo_is_flat(kernel):
    """Among three massless particles, the squared energy fraction of each is uniform."""
    momenta = phase_space(kernel("gg_ggg"), "gg_ggg", 5000, 1)
    assert stats.kstest((momenta[:, 2, 0] / 750) ** 2, "uniform").pvalue > 0.01
    assert stats.kstest(momenta[:, 3, 1] / momenta[:, 3, 0], "uniform", (-1, 2)).pvalue > 0.01


@pytest.mark.parametrize("fault", [1 + 1e-9, np.nan])
@pytest.mark.parametrize("where", ["kernel", "batch"])
def test_the_check_catches_a_wrong_value(kernel, fault, where):
    made = kernel("gg_ttx")
    momenta = phase_space(made, "gg_ttx", 100, 1)
    wrong = lambda *arguments: made(*arguments) * fault  # noqa: E731
    results = (wrong if where == "kernel" else made)(momenta, ALPHA_S, PARAMETERS)
    results[-1] *= fault if where == "batch" else 1
    with pytest.raises(WrongAnswer):
        Checker(wrong if where == "kernel" else made, parse_process("g g > t t~"), "double", {})(
            momenta, results
        )


def test_a_gpu_sample_checks_its_own_events(built, gpu):
    options = {"process": "u u~ > t t~", "precision": "single"}
    builds = {
        "kernel": shapes_in(built("me.codegen.emit_cuda", gpu, **options))[0],
        "scalar": built("me.codegen.emit_cpu", "none", process=options["process"]),
    }
    timings = sample_cuda.sample(builds, 1, events=150, **options)
    assert 0 < timings.repeats[0]["largest_error"] < 1e-4
    assert "transfer" in timings.repeats[0]


def test_the_library():
    momenta, expected = points("gg_ttx"), points("gg_ttx", "me2")
    np.testing.assert_allclose(
        kernelsweep.matrix_element("G g>t t~ QED=0", momenta.tolist()), expected, 1e-10
    )
    np.testing.assert_allclose(
        kernelsweep.matrix_element("g g > t t~", momenta[::-3], alpha_s=0.236),
        4 * expected[::-3],
        1e-10,
    )
    stable = kernelsweep.matrix_element("g g > t t~", momenta, top_width=0)
    np.testing.assert_allclose(stable, points("gg_ttx", "me2_zero_top_width"), 1e-10)
    assert kernelsweep.matrix_element("g g > t t~", momenta[:0]).shape == (0,)

    many = np.resize(momenta, (1_000_001, 4, 4))[::-1]
    tracemalloc.start()
    results = kernelsweep.matrix_element("g g > t t~", many)
    assert tracemalloc.get_traced_memory()[1] < results.nbytes + 10e6
    tracemalloc.stop()
    np.testing.assert_allclose(results, np.resize(expected, len(many))[::-1], 1e-10)


@pytest.mark.parametrize(
    ("process", "options", "message"),
    [
        ("g g > t t", {}, "flavour of t"),
        ("u d~ > e+ ve", {}, "'ve' is none of the particles"),
        ("g g > e+ e-", {}, "only through a quark line"),
        ("g g > g g g g g", {}, "the limit is 6"),
        ("g g > t t~" + " g" * 400, {}, "the limit is 7"),
        ("u u~ > e+ e- mu+ mu-", {}, "more than one photon or Z"),
        ("u u~ > d d~ QED=2", {}, "only the lowest electroweak order"),
        ("u u~ > g", {}, "two or more"),
        ("g g > t t~ g", {}, r"shape \(events, 5, 4\), not \(2, 4, 4\)"),
        ("g g > t t~", {"alpha_s": [1, 2, 3]}, "one per event"),
        ("g g > t t~", {}, r"must be \(E, px, py, pz\)"),
        ("g g > t t~", {"backend": "avx"}, "Did you mean 'avx2'"),
        ("g g > t t~", {"precision": "half"}, "no precision 'half'"),
    ],
)
def test_what_cannot_be_computed_gets_a_clear_error(process, options, message):
    with pytest.raises(ValueError, match=message):
        kernelsweep.matrix_element(process, np.ones((2, 4, 4)), **options)
