"""`find: best` on made-up samples whose truth is known."""

import numpy as np
import pytest

from kernelsweep.analysis import race
from kernelsweep.model.metric import Metric
from simulated import searched

AXES = [{"a": index // 8, "b": index % 8} for index in range(48)]
NOISES = {
    "quiet": {"spread": 0.005},
    "3%": {"spread": 0.03},
    "delays and drift": {"spread": 0.02, "delayed": 0.1, "drift": 0.05},
}


def sampler(levels, seed, spread, delayed=0, drift=0):
    chance = np.random.default_rng(seed)
    drifts = np.cumsum(chance.normal(0, drift, 5000))

    def draw(index, number):
        delay = chance.exponential(0.3) * (chance.random() < delayed)
        return levels[index] * np.exp(chance.normal(0, spread) + drifts[number] + delay)

    return draw


@pytest.mark.parametrize("noise", NOISES)
def test_a_best_6_percent_ahead_of_47_others_is_found_with_few_samples(noise):
    found, samples = 0, []
    for seed in range(20):
        best = 1 + seed * 7 % 47
        levels = np.where(np.arange(48) == best, 1 / 1.06, 1)
        cells = searched(AXES, sampler(levels, seed, **NOISES[noise]), budget=3000)
        leader, *others = race.standings(cells)
        found += leader.index == best and all(one.is_out for one in others)
        samples += [cell.rounds for cell in cells]
    assert found >= 19
    assert np.mean(samples) <= 8


@pytest.mark.parametrize("noise", NOISES)
def test_identical_cells_tie_and_their_leader_gains_nothing(noise):
    raced, confirmed, tied, alarms = [], [], [], 0
    for seed in range(10):
        draw = sampler(np.ones(48), seed, **NOISES[noise])
        cells = searched(AXES, draw, budget=500)
        tied.append(sum(not one.is_out for one in race.standings(cells)))
        # Until there are enough checking rounds to tell a bias from their noise.
        cells = searched(AXES, draw, budget=700, cells=cells)
        ranked = race.standings(cells)
        for gain in race.gain(cells, ranked[0].index, 0.01, 1):
            alarms += gain.verdict in ("faster", "slower")
            confirmed.append(np.log(gain.ratio))
            raced.append(-next(one.behind for one in ranked if one.index == 0))
    assert min(tied) > 24 and np.mean(tied) > 45  # a lucky leader puts a few out
    assert alarms <= 1  # each has a chance of up to 5%
    assert (
        abs(np.mean(confirmed)) < -np.mean(raced) / 2
    )  # the race's own figure is the winner's luck


def test_a_best_whose_first_samples_are_delayed_alike_is_not_lost():
    chance = np.random.default_rng(1)

    def draw(index, number):
        is_delayed = number < 3 if index == 0 else chance.random() < 0.25
        return (1 if index else 0.9) * chance.normal(1, 0.01) * (1.5 if is_delayed else 1)

    assert race.standings(searched(AXES, draw, budget=3000))[0].index == 0


def test_cells_that_join_while_the_machine_is_slow_are_judged_fairly():
    chance, levels = np.random.default_rng(1), 1 + np.arange(48)[::-1] / 20

    def draw(index, number):
        return levels[index] * chance.normal(1, 0.01) * (1.6 if number else 1)

    ranked = race.standings(searched(AXES, draw, budget=3000))
    assert ranked[0].index == 47
    assert sum(one.at_least <= np.log(levels[one.index]) <= one.at_most for one in ranked) >= 46


def test_a_small_budget_samples_the_space_and_a_larger_one_goes_on():
    axes = [{"a": a, "b": b, "c": c} for a in range(10) for b in range(10) for c in range(10)]
    levels = [1 + sum((value - 6) ** 2 for value in one.values()) / 30 for one in axes]
    draw = sampler(levels, 1, 0.01)
    first = searched(axes, draw, budget=300)
    assert sum(cell.rounds for cell in first) <= 310
    assert 50 < sum(not cell.is_waiting for cell in first) < 200
    assert levels[race.standings(first)[0].index] < 1.07  # one of the best 19 of 1,000
    later = searched(axes, draw, budget=4000, cells=first)
    assert not any(cell.is_waiting for cell in later)
    assert levels[race.standings(later)[0].index] == 1


def test_more_is_better_for_a_rate():
    rate = Metric("rate", "1/s", "higher", watched=True)
    cells = searched(AXES[:3], sampler([10, 30, 20], 1, 0.01), budget=100, metric=rate)
    rows = [race.row_of(cells[one.index], one, 1) for one in race.standings(cells)]
    assert [row["ratio"] for row in rows] == pytest.approx([1, 2 / 3, 1 / 3], rel=0.05)
    assert all(row["low"] <= row["ratio"] <= row["high"] for row in rows)
