"""Which jobs the planner asks for, given what the store and the builds hold."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from in_process import carry_out, plan_in
from kernelsweep.backends.probe import probe
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import DEFAULT_CONFIG, load_configuration
from kernelsweep.cluster.sites import Executor
from kernelsweep.layout import RESULTS
from kernelsweep.model.requests import MeasureRequest, Receipt
from kernelsweep.plan.code import Code
from kernelsweep.plan.jobs import Planner
from kernelsweep.records import load_record
from project import command

BUILT = command("./prog", build="echo true >prog; chmod +x prog", matrix={"n": [1, 2]})


@pytest.fixture
def here(direct, monkeypatch):
    monkeypatch.chdir(direct.folder)
    direct.configure(b=BUILT)
    return direct


@pytest.fixture
def done(here):
    carry_out(plan_in())
    return here


def pending(plan):
    """Each job's rule and number."""
    return [(job.split("/")[0], int(job.rpartition(".")[2])) for job in plan.pending]


def test_paths_follow_from_content_and_planning_writes_nothing(here):
    first = plan_in()
    assert pending(first) == [("builds", 1), ("receipts", 1), ("receipts", 1)]
    assert re.fullmatch(r"receipts/b/[0-9a-f]{16}-[0-9a-f]{16}\.1", first.pending[1])
    assert [first.keyed[job].inputs for job in first.pending[1:]] == [first.pending[:1]] * 2
    assert first.derived["parsed/b.json"].inputs == first.pending[1:]
    assert not RESULTS.exists()
    carry_out(first)
    second = plan_in()
    assert (second.pending, list(second.keyed)) == ([], list(first.keyed))
    assert second.derived["tables"].key == first.derived["tables"].key


def test_a_lost_receipt_needs_no_job(done):
    receipts = {
        str(p.relative_to(RESULTS)): load_record(Receipt, p) for p in RESULTS.glob("receipts/b/*")
    }
    shutil.rmtree(RESULTS / "receipts")
    assert (plan_in().pending, plan_in().to_write) == ([], receipts)


def test_a_receipt_whose_attempt_is_gone_is_not_believed(done):
    shutil.rmtree(next(RESULTS.glob("raw/b/*")))
    assert pending(plan_in()) == [("receipts", 2)]


def test_a_damaged_newest_attempt_does_not_fall_back_to_an_older_one(done):
    carry_out(plan_in(overrides={"remeasure": "b"}))
    newest = next(RESULTS.glob("raw/b/*/000002-*"))
    newest.write_bytes(newest.read_bytes()[:-9])
    assert pending(plan_in()) == [("receipts", 3)]


def test_a_wish_to_measure_again_lasts_until_it_is_met(done):
    wished = plan_in(overrides={"remeasure": "all"})
    carry_out(replace(wished, pending=wished.pending[:1]))
    assert plan_in().pending == wished.pending[1:]
    carry_out(plan_in())
    assert plan_in().pending == []


def test_deleted_builds_are_made_only_for_groups_to_measure(done):
    shutil.rmtree(RESULTS / "builds")
    assert plan_in().pending == []
    done.configure(b=BUILT | {"matrix": {"n": [1, 2, 3]}})
    assert pending(plan_in()) == [("builds", 1), ("receipts", 1)]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")])
def test_a_damaged_build_is_made_again(done, damage):
    damage(next(RESULTS.glob("builds/*/tree/prog")))
    plan = plan_in(overrides={"remeasure": "b"})
    assert pending(plan) == [("builds", 2), ("receipts", 2), ("receipts", 2)]
    carry_out(plan)
    assert plan_in().pending == []
    assert [path.suffix for path in RESULTS.glob("builds/[!.]*")] == [".2"]


def test_a_failed_build_and_its_groups_are_tried_again(here):
    here.configure(b=command("true", build="false"))
    carry_out(plan_in())
    assert pending(plan_in()) == [("builds", 2), ("receipts", 2)]


@pytest.mark.parametrize(
    ("builds", "sizes"), [(1, [1]), (25, [25]), (26, [13, 13]), (120, [30] * 4)]
)
def test_a_cluster_gets_its_builds_in_a_few_batches(here, builds, sizes):
    here.configure(b=command("true", build="echo {n}", matrix={"n": list(range(builds))}))
    configuration = load_configuration([DEFAULT_CONFIG], {})
    benchmarks = expand(configuration)
    node = probe(), "platforms/node.json"
    plan = Planner(configuration, benchmarks, Code(), Executor.OTHER).plan(lambda *_: node)
    batches = [plan.keyed[job] for job in plan.pending if job.startswith("builds/")]
    assert [len(batch.builds) for batch in batches] == sizes
    for request in (r for r in plan.keyed.values() if isinstance(r, MeasureRequest)):
        probe_job, batch = request.inputs
        assert (probe_job, set(request.folders.values()) <= set(plan.keyed[batch].builds)) == (
            node[1],
            True,
        )
