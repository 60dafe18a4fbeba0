"""The event generator's stages, against independent calculations."""

import gzip
import io
import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from kernelsweep.kernels.evgen import grid_file, layout
from kernelsweep.kernels.evgen.generator import BATCH, Generator, Stopwatch
from kernelsweep.kernels.evgen.grid_file import DEFAULT_GRID, flavour_index, read_grid
from kernelsweep.kernels.evgen.kernels import Stages, lockstep_scales
from kernelsweep.kernels.evgen.subprocesses import subprocesses
from kernelsweep.kernels.evgen.task import Physics, Task
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.physics.process import parse_process


def generator(built, process, points, seed=1, **changes):
    (shared, channels), *_ = subprocesses(process).items()
    physics = Physics(
        beams="protons", sqrt_s=13000, scale="clustered", alpha_s=0.13, cuts=layout.CUTS
    )
    task = Task(
        physics=replace(physics, **changes),
        channels=list(channels),
        points=points,
        seed=seed,
        number=0,
    )
    kernel = CpuKernel(built("me.codegen.emit_cpu", "native", process=shared))
    grid = read_grid(DEFAULT_GRID) if task.physics.beams == "protons" else None
    return Generator(
        task, Stages(built("evgen.build_stages", "native")), kernel, None, grid, Stopwatch()
    )


def test_unweighted_events_follow_the_weighted_distribution(built):
    made, file = generator(built, "g g > t t~", 200_000), io.StringIO()
    made.run(file)
    unweighted = [
        np.hypot(*map(float, line.split()[6:8]))
        for line in file.getvalue().splitlines()
        if line.startswith("6 ")
    ]
    # From untrained channels, whose points are spread in quite another way.
    fresh, edges = generator(built, "g g > t t~", 0, seed=2), [0, 40, 80, 120, 160, 220, 300, 7000]
    batches = (fresh.weighted_batch(BATCH) for _ in range(300))
    weighted = sum(
        np.histogram(np.hypot(p[:, 2, 1], p[:, 2, 2]), edges, weights=w)[0] for w, p, *_ in batches
    )
    counts = np.histogram(unweighted, edges)[0]
    assert counts.sum() > 5000
    assert stats.chisquare(counts, weighted / weighted.sum() * counts.sum()).pvalue > 0.001


def test_a_cross_section_against_quadrature(built):
    """g g > g g between the cuts, from the textbook formula."""
    s, coupling = 1500**2, 0.13

    def per_cos(c):
        t, u = -s * (1 - c) / 2, -s * (1 + c) / 2
        return (
            np.pi
            * coupling**2
            / (2 * s)
            * 4.5
            * (3 - t * u / s**2 - s * u / t**2 - s * t / u**2)
            / 2
        )

    edge = np.sqrt(1 - (20 / 750) ** 2)
    exact = integrate.quad(per_cos, -edge, edge, limit=200)[0] * 0.3893793721e9
    found = generator(built, "g g > g g", 100_000, beams="partons", sqrt_s=1500, scale="fixed").run(
        io.StringIO()
    )
    assert abs(found.cross_section - exact) < 4 * found.variance**0.5 < 0.02 * exact


@pytest.mark.parametrize(
    ("process", "sqrt_s"),
    [("g g > g g g g", 200), ("g u > e+ e- u g g", 300), ("g g > t t~ g", 600)],
)
def test_the_channels_fill_phase_space_as_rambo_does(built, process, sqrt_s):
    """With |M|^2 = 1, after training: every mapping and density enters, and so does the order of like jets."""
    made = generator(built, process, 300_000, beams="partons", sqrt_s=sqrt_s, scale="fixed")
    made._matrix_element = lambda momenta, *_: np.ones(len(momenta))
    found = made.run(None)

    masses, chance = np.array(parse_process(process).masses[2:]), np.random.default_rng(1)
    n, count = len(masses), 150_000
    direction = stats.uniform_direction(3).rvs((count, n), chance)
    energy = chance.gamma(2, size=(count, n, 1))
    total_e, total_p = energy.sum(1, keepdims=True), (energy * direction).sum(1, keepdims=True)
    mass = np.sqrt(total_e**2 - (total_p**2).sum(2, keepdims=True))
    along = (energy * direction * total_p).sum(2, keepdims=True)
    p = (energy * direction + total_p * (along / (total_e + mass) - energy) / mass) * sqrt_s / mass
    sizes = np.linalg.norm(p, axis=2)
    shrink = optimize.newton(
        lambda x: np.hypot(x[:, None] * sizes, masses).sum(1) - sqrt_s, np.ones(count)
    )
    p, sizes = p * shrink[:, None, None], sizes * shrink[:, None]
    energies = np.hypot(sizes, masses)
    weights = (
        shrink ** (2 * n - 3) * (sizes / energies).prod(1) * sqrt_s / (sizes**2 / energies).sum(1)
    )
    volume = (np.pi / 2) ** (n - 1) * sqrt_s ** (2 * n - 4) * (2 * np.pi) ** (4 - 3 * n)
    weights *= (
        volume / math.factorial(n - 1) / math.factorial(n - 2) * 0.3893793721e9 / (2 * sqrt_s**2)
    )

    pt, phi = np.hypot(p[..., 0], p[..., 1]), np.arctan2(p[..., 1], p[..., 0])
    eta, light = np.arcsinh(p[..., 2] / pt), np.flatnonzero(masses == 0)
    for i in light:
        least, widest = (10, 2.5) if i < 2 and "e+" in process else (20, 5)
        weights *= (pt[:, i] > least) & (abs(eta[:, i]) < widest)
    for i, j in itertools.combinations(light, 2):
        weights *= np.hypot(eta[:, i] - eta[:, j], np.arccos(np.cos(phi[:, i] - phi[:, j]))) > 0.4
    if "e+" in process:
        weights *= 2 * (sizes[:, 0] * sizes[:, 1] - (p[:, 0] * p[:, 1]).sum(1)) > 50**2
    error = np.hypot(stats.sem(weights), found.variance**0.5)
    assert abs(found.cross_section - weights.mean()) < 4 * error < 0.05 * weights.mean()


def test_seeds_scatter_as_their_errors_say(built):
    found = [generator(built, "g u > e+ e- u g g", 60_000, seed).run(None) for seed in range(20)]
    values, variances = np.array([(one.cross_section, one.variance) for one in found]).T
    assert np.all(variances**0.5 < 0.03 * values)
    assert 0.001 < stats.chi2.sf(((values - values.mean()) ** 2 / variances).sum(), 19) < 0.999


def test_drell_yan_with_four_jets_against_madevent(built):
    """MadGraph5_aMC@NLO 3.5.7 gives 0.734 +- 0.003 pb with these cuts and this coupling."""
    shape = {"beams": "partons", "sqrt_s": 1500, "scale": "fixed"}
    found = generator(built, "g u > e+ e- u g g g", 400_000, **shape).run(None)
    assert found.variance**0.5 < 0.03 * found.cross_section
    assert (
        abs(found.cross_section - 0.734) < 3 * np.hypot(found.variance**0.5, 0.003) + 0.01 * 0.734
    )


def clustered(jets):
    """kT clustering written plainly, for comparison."""
    jets, scales = list(jets), []
    while jets:
        pt = [np.hypot(*jet[1:3]) for jet in jets]
        options = [(pt[i] ** 2, i, None) for i in range(len(jets))]
        for i, j in itertools.combinations(range(len(jets)), 2):
            product = jets[i] @ (jets[j] * [1, -1, -1, -1])
            options.append((min(pt[i], pt[j]) ** 2 * 2 * product / (pt[i] * pt[j]), j, i))
        scale, gone, kept = min(options, key=lambda option: option[0])
        if kept is not None:
            jets[kept] = jets[kept] + jets[gone]
        scales.append(scale)
        del jets[gone]
    return scales


@pytest.mark.parametrize("process", ["g g > t t~ g g", "u u~ > e+ e- g g g g", "g g > g g g"])
@pytest.mark.parametrize("backend", ["none", "native", "cuda"])
def test_lockstep_scales_equal_the_scalar_ones(built, gpu, process, backend):
    _, momenta, scalar, _ = generator(built, process, 0).weighted_batch(3001)
    kinds, on_gpu = layout.kinds_of(parse_process(process).pdg_ids), backend == "cuda"
    folder = built(
        f"evgen.build_scales_{'cuda' if on_gpu else 'cpu'}",
        gpu if on_gpu else backend,
        kinds=kinds,
        alpha_s=0.13,
    )
    vector = np.empty_like(scalar)
    lockstep_scales(folder, on_gpu)(momenta, vector)
    np.testing.assert_allclose(vector, scalar, 1e-9)
    plain = [
        clustered(event[2:][np.array(kinds) == layout.JET])[: scalar.shape[1] - 2]
        for event in momenta
    ]
    np.testing.assert_allclose(scalar[:, 2:], plain, 1e-9)
    np.testing.assert_allclose(
        1 / scalar[:, 1], 1 / 0.13 + 23 / (6 * np.pi) * np.log(scalar[:, 0] ** 0.5 / 91.188)
    )


def densities(built, grid, x, scale):
    """x f of every flavour, through its product with a gluon at a fixed x."""
    stages, channels = (
        Stages(built("evgen.build_stages", "native")),
        np.array([[f, 5] for f in range(11)]),
    )
    fractions, out = (
        np.column_stack([[*x, 0.01], np.full(len(x) + 1, 0.01)]),
        np.empty((len(x) + 1, 11)),
    )
    stages(
        "densities",
        grid,
        fractions,
        np.full(len(out), scale**2),
        len(out),
        channels,
        11,
        out,
        np.empty(64),
    )
    return out[:-1] / out[-1, 5] ** 0.5 * np.array(x)[:, None]


def test_densities_pass_through_the_knots_and_obey_the_sum_rules(built, tmp_path):
    text = gzip.decompress(DEFAULT_GRID.read_bytes()).decode()
    (tmp_path / "windows.dat").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    grid = read_grid(tmp_path / "windows.dat")
    x, q, ids, *rows = (
        np.array(line.split(), float) for line in text.split("---")[1].strip().splitlines()
    )
    printed = np.reshape(rows, (len(x), len(q), -1))[5:60, 20, list(ids).index(2)]
    np.testing.assert_allclose(
        densities(built, grid, x[5:60], q[20])[:, flavour_index(2)], printed, 1e-9
    )

    x = np.geomspace(1e-9, 1, 20_000)
    found = densities(built, grid, x, 91.188)
    assert np.trapezoid(found.sum(1), x) == pytest.approx(1, abs=0.015)  # the photon has the rest
    assert np.trapezoid(
        (found[:, flavour_index(2)] - found[:, flavour_index(-2)]) / x, x
    ) == pytest.approx(2, abs=0.03)
    (tmp_path / "cut.dat").write_text(text[:50_000])
    with pytest.raises(ValueError, match="a subgrid has"):
        read_grid(tmp_path / "cut.dat")


def test_subprocesses():
    assert {name: len(channels) for name, channels in subprocesses("p p > e+ e-").items()} == {
        "u u~ > e+ e-": 4,
        "d d~ > e+ e-": 4,
    }
    assert {name: len(channels) for name, channels in subprocesses("p p > t t~").items()} == {
        "g g > t t~": 1,
        "u u~ > t t~": 8,
    }
    # g g: 1 + 4; q g: 16; q q~: 8 x (1 + 4); two quarks that do not annihilate: 56.
    assert sum(map(len, subprocesses("p p > j j").values())) == 5 + 16 + 40 + 56
    with pytest.raises(ValueError, match="the limit is"):
        subprocesses("p p > j j j j j")


def test_comments_in_a_grid_are_skipped(tmp_path):
    clean = gzip.decompress(grid_file.DEFAULT_GRID.read_bytes()).decode()
    (tmp_path / "grid.dat").write_text(clean.replace("---\n", "---\n# a subgrid --- or the end\n"))
    assert np.array_equal(
        *map(grid_file.read_grid, (tmp_path / "grid.dat", grid_file.DEFAULT_GRID))
    )
