"""When a node is asked again about the files that stored results have read."""

import os
import time
from dataclasses import replace

import pytest

from kernelsweep.backends.probe import probe
from kernelsweep.model.observed import Observed
from kernelsweep.plan.probes import Probes
from kernelsweep.records import save_record

READ = {"inputs": Observed(digest="")}


@pytest.mark.parametrize(
    ("observed", "differing", "on_the_node", "age_s", "is_kept"),
    [
        (READ, {}, {"inputs": True}, 60, True),
        (READ, {}, {"inputs": True}, 4000, False),
        ({}, {}, {}, 4000, True),
        (READ, {"inputs": "edited"}, {"inputs": False}, 60, True),
        (READ, {"inputs": "another system"}, {"inputs": True}, 60, False),
    ],
)
def test_a_probe_is_kept(tmp_path, observed, differing, on_the_node, age_s, is_kept):
    path = tmp_path / "platforms/default.json"
    save_record(path, replace(probe(), unchanged=on_the_node))
    os.utime(path, (time.time() - age_s,) * 2)
    Probes(tmp_path, lambda: (observed, differing), False).forget(every=False)
    assert path.exists() == is_kept
