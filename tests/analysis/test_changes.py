"""`find: changes` on made-up histories."""

import numpy as np
import pytest
from test_race import sampler

from kernelsweep.analysis import changes
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.results import CellResult
from simulated import searched

AXES = [{"rev": number} for number in range(100)]
PLACES = np.arange(100)
BUSY = {"spread": 0.02, "delayed": 0.25, "drift": 0.02}


def found_in(levels, seed=1, noise=BUSY, cells=None, budget=1200):
    cells = searched(AXES, sampler(levels, seed, **noise), budget, "changes", cells)
    checked = changes.checked(cells, changes.history_of(cells, 0.01), 0.01, 1)
    decided = [(gap, kind, found[0].verdict) for gap, kind, found in checked if found]
    named = [(g.first, g.last, kind, v) for g, kind, v in decided if v in ("faster", "slower")]
    return named, sum(bool(cell.rounds) for cell in cells)


def test_a_loss_that_follows_a_gain_is_named_with_few_builds():
    right = 0
    for seed in range(10):
        gain, loss = 11 + 3 * seed, 93 - 4 * seed
        levels = np.where(gain <= PLACES, 0.8, 1) * np.where(loss <= PLACES, 1.05, 1)
        named, builds = found_in(levels, seed)
        expected = [(gain - 1, gain, "step", "faster"), (loss - 1, loss, "step", "slower")]
        right += named == expected and builds <= 30
    assert right >= 9


@pytest.mark.parametrize("seed", range(5))
def test_with_no_change_none_is_named(seed):
    named, builds = found_in(np.ones(100), seed, budget=600)
    assert (named, builds < 14) == ([], True)


def test_a_slow_drift_is_named_as_one():
    named, _ = found_in(1.0007**PLACES, noise={"spread": 0.003})
    assert named == [(0, 99, "drift", "slower")]


def test_commits_that_fail_leave_a_range_open():
    broken = Failure(Cause.BUILD, "no")
    cells = [CellResult(axes, broken if 40 <= axes["rev"] <= 44 else None) for axes in AXES]
    named, _ = found_in(np.where(PLACES >= 42, 1.5, 1), cells=cells, noise={"spread": 0.003})
    assert named == [(39, 45, "range", "slower")]
