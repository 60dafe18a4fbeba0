"""The suite `evgen`, against MadGraph's cross sections and against what its events must obey."""

import re

import numpy as np
import pylhe
import pytest
from scipy import stats

from direct import Direct
from project import benchmark

pytestmark = pytest.mark.xdist_group("evgen suite")  # its tests share their fixtures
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
    project = Direct(tmp_path_factory.mktemp("evgen") / "checkout")
    variants = {
        "backend": ["none", "native"],
        "scale_update": ["scalar", "vector"],
        "launcher": ["spawn", "persistent"],
    }
    project.configure(
        sigma=benchmark("evgen", process=list(MADGRAPH), events=200_000, launcher="persistent"),
        few=benchmark("evgen", process="g g > t t~ g", events=300),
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
        value(campaign, name, benchmark="sigma", process=process)
        for name in ("cross_section", "cross_section_error")
    )
    expected, their_error = MADGRAPH[process]
    assert error < 0.01 * found
    assert abs(found - expected) < 3 * np.hypot(error, their_error) + 0.01 * expected


def test_an_error_that_rests_on_few_points_is_withheld(campaign):
    assert value(campaign, "cross_section", benchmark="few")
    assert not value(campaign, "cross_section_error", benchmark="few")
    assert campaign.output.count("so it has no error") == 1


def test_the_findings_say_whether_to_vectorise_the_scales(campaign):
    rows = {row["phase"]: row for row in campaign.table("phases", benchmark="same", backend="none")}
    (said,) = re.findall(
        r"scale update takes ([\d.]+)% of the kernel's time. Vectorising it", campaign.output
    )
    share = 100 * float(rows["scales"]["seconds"]) / float(rows["(kernel)"]["seconds"])
    assert float(said) == pytest.approx(share, rel=0.1, abs=0.5)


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
    limit, overall = seconds["total"] / seconds["(not kernel)"], float(law["overall_speedup"])
    limit *= float(law["rest_speedup"]) if overall > limit else 1
    assert float(law["amdahl_limit"]) == pytest.approx(limit)
    assert "With no time in" in campaign.output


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


def test_cuda_gives_the_cpus_cross_section(project):
    project.with_emulated_gpu()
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
