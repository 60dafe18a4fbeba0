"""The event generator, against MadGraph's cross sections and against what its events must obey."""

import gzip
import io
import itertools
import subprocess

import numpy as np
import pylhe
import pytest
from scipy import integrate, stats

from kernelsweep.kernels.evgen import layout
from kernelsweep.kernels.evgen.generator import Generator, Stopwatch
from kernelsweep.kernels.evgen.grid_file import DEFAULT_GRID, flavour_index, read_grid
from kernelsweep.kernels.evgen.kernels import Stages, lockstep_scales
from kernelsweep.kernels.evgen.subprocesses import subprocesses
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.physics.process import parse_process
from project import EMULATOR, Project, benchmark, needs

pytestmark = pytest.mark.xdist_group("evgen")  # its tests share their fixtures
# MadGraph5_aMC@NLO 3.5.7 (MadEvent), in pb, with the suite's default cuts, scale and alpha_s.
MADGRAPH = {
    "g g > t t~": (8.32, 0.012),
    "g g > t t~ g": (73.21, 0.25),
    "p p > e+ e-": (668.1, 1.5),
    "p p > e+ e- j": (211.4, 0.9),
    "p p > t t~": (720.2, 1.0),
}


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("evgen") / "checkout")
    variants = {
        "backend": ["none", "native"],
        "scale_update": ["scalar", "vector"],
        "launcher": ["spawn", "persistent"],
    }
    project.configure(
        sigma=benchmark("evgen", process=list(MADGRAPH)),
        same=benchmark(
            "evgen", "backend", process="p p > t t~ j", scale="clustered", events=20_000, **variants
        )
        | {"tie": list(variants)},
    )
    project.output = project.run().output
    return project


def value(project, metric, **wanted):
    return [float(row["value"]) for row in project.table("samples", metric=metric, **wanted)]


@pytest.mark.parametrize("process", MADGRAPH)
def test_cross_sections(campaign, process):
    ((found,), (error,)) = (
        value(campaign, name, process=process) for name in ("cross_section", "cross_section_error")
    )
    expected, their_error = MADGRAPH[process]
    assert error < 0.01 * found
    assert abs(found - expected) < 3 * np.hypot(error, their_error) + 0.01 * expected


def test_one_seed_gives_one_cross_section_however_it_is_run(campaign):
    first, second = value(campaign, "cross_section", benchmark="same")
    assert first == pytest.approx(second, rel=1e-9)


def test_the_breakdown_adds_up_and_ranks_the_stages(campaign):
    rows = {row["phase"]: row for row in campaign.table("phases", benchmark="same", backend="none")}
    seconds = {name: float(row["seconds"]) for name, row in rows.items()}
    parts = [name for name, row in rows.items() if row["kind"] in ("stage", "remainder")]
    assert sum(seconds[name] for name in parts) == pytest.approx(seconds["total"])
    assert seconds["(kernel)"] == pytest.approx(seconds["me"] + seconds["me_setup"])
    assert (
        float(rows["phase_space"]["phase_events"]) == 20_000 > float(rows["me"]["phase_events"]) > 0
    )
    (law,) = campaign.table("amdahl")
    assert float(law["amdahl_limit"]) == pytest.approx(seconds["total"] / seconds["(not kernel)"])
    assert "if it were free" in campaign.output


def test_the_event_file(campaign):
    (path,) = campaign.folder.glob("results/events/pp_epemj-*.lhe")
    file = pylhe.LHEFile.fromfile(path)
    events = list(file.events)
    assert file.init.procInfo[0].xSection == pytest.approx(
        value(campaign, "cross_section", process="p p > e+ e- j")[0]
    )
    assert len(events) == value(campaign, "unweighted_events", process="p p > e+ e- j")[0] > 100
    assert len({event.eventinfo.weight for event in events}) == 1
    p = np.array([[(q.e, q.px, q.py, q.pz) for q in event.particles] for event in events])
    np.testing.assert_allclose(p[:, :2].sum(1), p[:, 2:].sum(1), atol=1e-8)
    np.testing.assert_allclose(p[..., 0], np.linalg.norm(p[..., 1:], axis=-1), 1e-9)
    assert np.all(p[:, 0, 3] > 0) and np.all(np.hypot(p[:, 4, 1], p[:, 4, 2]) > 20)
    ids = np.array([[q.id for q in event.particles] for event in events])
    assert np.array_equal(np.where(ids == 21, 0, ids) @ [1, 1, -1, -1, -1], np.zeros(len(ids)))
    assert (
        stats.binomtest(int(np.sum(ids[:, 0] == 21)), int(np.sum(ids[:, :2] == 21))).pvalue > 0.001
    )


def generator(built, process, points, **changes):
    (shared, channels), *_ = subprocesses(process).items()
    task = {
        "channels": list(map(vars, channels)),
        "points": points,
        "seed": 1,
        "number": 0,
        "cuts": layout.CUTS,
    }
    task |= {"beams": "protons", "sqrt_s": 13000, "scale": "clustered", "alpha_s": 0.13} | changes
    kernel = CpuKernel(built("me.emit_cpu", "native", process=shared))
    grid = read_grid(DEFAULT_GRID) if task["beams"] == "protons" else None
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
    # From an untrained grid, whose points are spread in quite another way.
    fresh, edges = generator(built, "g g > t t~", 0, seed=2), [0, 40, 80, 120, 160, 220, 300, 7000]
    batches = (fresh.weighted_batch(16384) for _ in range(150))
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
    assert abs(found["cross_section"] - exact) < 4 * found["variance"] ** 0.5 < 0.02 * exact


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


def test_cuda_gives_the_cpus_cross_section(project):
    needs("gcc", "g++")
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-o", project.folder / "libcuda.so.1", EMULATOR / "libcuda.c"],
        check=True,
    )
    project.environment |= {"LD_LIBRARY_PATH": str(project.folder), "PYTHONPATH": str(EMULATOR)}
    shape = {
        "process": "g g > t t~ g",
        "scale": "clustered",
        "scale_update": "vector",
        "events": 500,
    }
    project.configure(b=benchmark("evgen", "backend", backend=["none", "cuda"], **shape))
    project.run()
    first, second = value(project, "cross_section")
    assert first == pytest.approx(second, rel=1e-9)
    assert len(value(project, "gpu_context")) == 1
