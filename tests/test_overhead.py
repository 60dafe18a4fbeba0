import json
import os
import subprocess
import sys

import numpy as np
import pytest

from kernelsweep.analysis.regions import derived
from kernelsweep.suites.overhead import layout, probe
from project import REPOSITORY

SCRIPTS = REPOSITORY / "workflow/scripts"


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_a_run_has_consistent_regions_at_their_source_lines(built, layer):
    builds = json.dumps(
        {"kernel": str(built("overhead.workloads", "native", workload="imbalance"))}
    )
    environment = {
        "KERNELSWEEP_SEED": "1",
        "NUMBA_NUM_THREADS": "3",
        "NUMBA_THREADING_LAYER": layer,
    }
    sampler = [
        "kernelsweep.measure",
        "kernelsweep.suites.overhead.sample",
        builds,
        '{"threads": 3}',
    ]
    output = subprocess.check_output(
        [sys.executable, "-m", *sampler], cwd=SCRIPTS, env=os.environ | environment
    )
    printed = json.loads(output)
    source = (SCRIPTS / "kernelsweep/suites/overhead/workloads.py").read_text().splitlines()
    assert [region["region"] for region in printed["regions"]] == ["balanced", "skewed"]
    for region in printed["regions"]:
        assert 0 < region["wait_s"] <= region["sync_s"] < region["wall_s"]
        assert region["instances"] == 20
        assert "prange" in source[int(region["location"].removeprefix("workloads.py:")) - 1]
    assert sum(region["wall_s"] for region in printed["regions"]) <= printed["repeats"][0]["wall"]


def test_sums_from_fixed_timestamps(monkeypatch):
    monkeypatch.setattr(probe, "now", lambda: 1100)
    stamps = np.zeros((2, layout.STAMPS_PER_THREAD), np.int64)
    stamps[:, layout.START], stamps[:, layout.END] = (1001, 1004), (1040, 1090)
    sums = np.zeros(layout.SUMS_PER_REGION, np.int64)
    for _ in range(3):
        probe.record.py_func(sums, stamps, 1000)
    columns = [layout.INSTANCES, layout.WALL, layout.FORK, layout.WAIT, layout.SYNC]
    assert sums[columns].tolist() == [3, 300, 15, 150, 210]


def test_derived_columns():
    assert derived(wall_s=4, sync_s=1, application_s=11) == pytest.approx(
        {"overhead_percent": 25, "local_speedup": 4 / 3, "global_speedup": 1.1}
    )
