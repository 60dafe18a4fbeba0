"""The threaded workloads, their probe and their checks."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from kernelsweep.kernels.overhead import check, layout, probe
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.suites.overhead import sample_cuda
from project import REPOSITORY


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_a_run_has_consistent_regions_on_either_threading_layer(built, layer):
    builds = {"kernel": str(built("overhead.build", "native", workload="imbalance"))}
    options = {"workload": "imbalance", "threads": 3, "ranks": 1}
    options |= {"scaling": "strong", "schedule": "static", "pinning": "false"}
    environment = {"KERNELSWEEP_SEED": "1", "KERNELSWEEP_ROUND": "0"}
    environment |= {"NUMBA_NUM_THREADS": "3", "NUMBA_THREADING_LAYER": layer}
    sampler = ["kernelsweep.measure", "kernelsweep.suites.overhead.sample"]
    output = subprocess.check_output(
        [sys.executable, "-m", *sampler, json.dumps(builds), json.dumps(options)],
        cwd=REPOSITORY / "workflow/scripts",
        env=os.environ | environment,
    )
    printed = json.loads(output)
    assert [region["region"] for region in printed["regions"]] == ["balanced", "skewed"]
    for region in printed["regions"]:
        assert 0 < region["wait_s"] <= region["sync_s"] < region["wall_s"]
        assert region["instances"] == 20
    assert sum(region["wall_s"] for region in printed["regions"]) <= printed["repeats"][0]["wall"]


def test_sums_from_fixed_timestamps():
    team = np.zeros((3, layout.ROW), np.int64)
    team[:2, layout.START], team[:2, layout.END] = (1001, 1004), (1040, 1090)
    sums = np.zeros(layout.SUMS_PER_REGION, np.int64)
    for _ in range(3):
        probe.record.py_func(team, sums, 1000, 1100)
    assert sums[
        [layout.INSTANCES, layout.WALL, layout.FORK, layout.WAIT, layout.SYNC]
    ].tolist() == [3, 300, 15, 150, 210]


def test_the_determinant_check_can_fail():
    data = np.random.default_rng(1).random((layout.GRID**3 + layout.ROWS) * layout.ELECTRONS)
    data[-layout.ELECTRONS + 1] = 1000
    with pytest.raises(WrongAnswer, match="directly"):
        check.check_walkers(data, 5)


def test_gpu_launches_are_counted(built, gpu, monkeypatch):
    monkeypatch.setattr(sample_cuda, "LAUNCHES", 5)
    timings = sample_cuda.sample({"kernel": built("overhead.build_cuda", gpu)}, 1)
    assert timings.events == {"wall": 5, "launch": 5, "synchronisation": 5}
