"""The statistics, on seeded samples whose true ratio is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kernelsweep.analysis import intervals
from kernelsweep.analysis.doubts import doubts
from kernelsweep.analysis.search import Rounds
from kernelsweep.analysis.verdicts import ERROR_RATE, Obstacle, compare_group, questions
from kernelsweep.model.attempt import Goal
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult, Conditions

TIME, RATE = Metric("time", "s", watched=True), Metric("rate", "1/s", "higher", watched=True)


def cell(values, metric=TIME, resolution=0.0, **fields):
    return CellResult(
        {},
        metrics=[metric],
        values={metric.name: list(values)},
        resolutions={metric.name: resolution},
        **fields,
    )


def judged(baseline, candidate, candidates=1, margin=0.01, **options):
    cells = [cell(baseline, **options), cell(candidate, **options)]
    (comparison,) = compare_group(cells, margin, candidates)
    return comparison


def drift(chance, count):
    """A machine that slows down, with a random walk and bursts of other work."""
    bursts = np.repeat(chance.random(count // 8) < 0.2, 8) * 0.5
    return np.exp(np.linspace(0, 0.5, count) + np.cumsum(chance.normal(0, 0.01, count)) + bursts)


def normal(chance, count, spread=0.02):
    return np.exp(chance.normal(0, spread, count))


def spiky(chance, count):
    """One sample in ten takes half as long again, and the rest agree closely."""
    return normal(chance, count, 0.002) * (1 + 0.5 * (chance.random(count) < 0.1))


def exactly(times, _):
    return times


# Factors on successive samples, how the timer reads them, and the resolution that its digits show.
NOISES = {
    "normal": (normal, exactly, 0),
    "heavy tails": (lambda chance, count: 1 + 0.01 * chance.pareto(1.1, count), exactly, 0),
    "spiky": (spiky, exactly, 0),
    "drift": (drift, exactly, 0),
    "rounded": (normal, lambda times, _: np.round(times), 1),
    "truncated": (normal, lambda times, _: np.floor(times), 1),
    "ticks": (
        normal,
        lambda times, chance: 4 * np.floor(times / 4 + chance.random(times.shape)),
        1e-6,
    ),
}


def shuffled_rounds(kind, ratio, chance, rounds):
    """The baseline's values and the candidate's."""
    factors, read, _ = NOISES[kind]
    in_order = factors(chance, 2 * rounds).reshape(rounds, 2)
    times = chance.uniform(45, 55) * np.array([1, ratio]) * chance.permuted(in_order, axis=1)
    return read(times, chance).T


def until_it_stops(kind, ratio, seed, margin=0.01, candidates=1, most=4000):
    times, resolution = (
        shuffled_rounds(kind, ratio, np.random.default_rng(seed), most),
        NOISES[kind][2],
    )
    goal = Goal(budget_s=most, rounds=1, margin=margin, candidates=candidates, is_gated=False)
    stopper = Rounds(goal)
    for n in range(1, most + 1):
        if not stopper.next(
            lambda n=n: [cell(t[:n], resolution=resolution) for t in times], n, 2 * n, n
        ).cells:
            return judged(*times[:, :n], candidates, margin, resolution=resolution)


@pytest.mark.parametrize("kind", NOISES)
def test_the_interval_covers_the_truth_even_for_one_who_stops_when_it_does_not(kind):
    looks, trials, missed = [*range(5, 17), *np.geomspace(18, 400, 10).astype(int)], 100, 0
    for seed in range(trials):
        ratio = (1, 1.015, 2)[seed % 3]
        times = shuffled_rounds(kind, ratio, np.random.default_rng(seed), 400)
        found = (judged(*times[:, :n], resolution=NOISES[kind][2]) for n in looks)
        missed += not all(one.low <= ratio <= one.high for one in found)
    assert missed <= ERROR_RATE * trials


def suspicious_rounds(times):
    """Where the mean, the signs or the quiet signs are 3 standard errors from zero. An alarm needs over 4."""
    differences, n = np.log(times[1] / times[0]), np.arange(1, times.shape[1] + 1)
    slowness = np.log(times[0] * times[1])
    quiet = slowness < np.minimum.accumulate(slowness) + 0.15
    is_far = [
        np.cumsum(x) ** 2 >= np.minimum(9, 0.9 * n) * np.cumsum(x**2)
        for x in (differences, np.sign(differences), quiet * np.sign(differences))
    ]
    return n[np.any(is_far, axis=0) & (n >= intervals.FEWEST_ROUNDS)]


@pytest.mark.parametrize("kind", NOISES)
def test_few_campaigns_of_100_identical_groups_raise_an_alarm_at_any_round(kind):
    chance, campaigns = np.random.default_rng(1), 60

    def raises_an_alarm():
        times = shuffled_rounds(kind, 1, chance, 120)
        found = (
            judged(*times[:, :n], 100, resolution=NOISES[kind][2]) for n in suspicious_rounds(times)
        )
        return any(one.verdict in ("faster", "slower") for one in found)

    alarms = sum(any(raises_an_alarm() for _ in range(100)) for _ in range(campaigns))
    assert alarms <= ERROR_RATE * campaigns


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "spiky", "drift"])
@pytest.mark.parametrize(
    ("ratio", "margin", "verdict"), [(1.005, 0.001, "slower"), (1, 0.01, "equivalent")]
)
def test_the_stopping_rule_reaches_the_right_verdict(kind, ratio, margin, verdict):
    verdicts = [until_it_stops(kind, ratio, seed, margin).verdict for seed in range(10)]
    assert verdicts.count(verdict) >= 9


@pytest.mark.parametrize("candidates", [1, 100, 1000])
def test_a_difference_far_above_the_noise_takes_five_rounds(candidates):
    for seed in range(10):
        found = until_it_stops("normal", 5, seed, candidates=candidates, most=16)
        assert (found.verdict, found.rounds) == ("slower", 5)
    assert judged([1] * 4, [9] * 4).rounds_needed == 5
    assert judged([1] * 5, [1.02] * 5).verdict == "inconclusive"  # five can agree by chance


@given(st.integers(0, 2**32), st.integers(5, 7), st.sampled_from([1e-2, 1e-4, 1e-6]))
def test_students_bound_is_no_tighter_than_scipys_quantile(seed, count, alpha):
    differences = np.random.default_rng(seed).normal(0, 0.2, count)
    share = 0.1 * alpha / ((count - 4) * (count - 3))
    exact = stats.t.isf(share, count - 1) * stats.sem(differences)
    bound = intervals.lower_bound(differences, intervals.stakes_for(differences * 0), alpha)
    assert exact <= differences.mean() - bound <= 1.6 * exact


def test_the_bets_are_fair_over_every_pattern_of_signs():
    sizes = np.array([1e-6, 0.002, 0.004, 0.02, 0.05, 0.3, 0.01, 7])
    stakes = intervals.stakes_for(np.array([0, 0.1, -0.1, 2, 0, 0.3, 0, 0]))
    signs = 1 - 2 * (np.arange(256)[:, None] >> np.arange(8) & 1)
    assert np.mean(
        [math.exp(intervals._log_wealth(row * sizes, stakes, 0)) for row in signs]
    ) == pytest.approx(1)


@pytest.mark.parametrize(("named", "others"), [(1, 0), (1, 5), (3, 1), (0, 2)])
def test_all_candidates_and_metrics_share_the_error_rate(named, others):
    metrics = [Metric(str(i), "s", watched=i < named) for i in range(named + others)]
    one = CellResult({}, metrics=metrics, values={metric.name: [1.0] for metric in metrics})
    assert sum(question.alpha for question in questions([one] * 4, 30)) == pytest.approx(
        ERROR_RATE / 10
    )


def test_the_four_verdicts_and_which_way_is_better():
    base = 1 + np.arange(11) / 7
    jitter = 1 + np.linspace(-1e-3, 1e-3, 11)
    assert judged(base, base * jitter * 1.014).verdict == "slower"
    assert judged(base, base * jitter * 1.014, metric=RATE).verdict == "faster"
    assert judged(base, base * jitter * 1.005).verdict == "equivalent"
    assert judged(base, base * jitter**50).verdict == "inconclusive"
    assert judged(base, base * jitter * 1.014).ratio == pytest.approx(1.014)
    unknown = judged(base, base * 2, metric=Metric("x", "", "unknown"))
    assert (unknown.verdict, unknown.obstacle) == ("inconclusive", Obstacle.DIRECTION)


def test_every_round_counts_and_there_is_no_cap():
    times = shuffled_rounds("normal", 1, np.random.default_rng(1), 20_000)
    found = [judged(*times[:, :n]) for n in (16, 200, 20_000)]
    assert [one.rounds for one in found] == [16, 200, 20_000]
    assert found[2].high - found[2].low < (found[1].high - found[1].low) / 5


def test_a_coarse_timer_cannot_show_equivalence():
    coarse = judged([12] * 20, [12] * 20, resolution=1)
    assert (coarse.verdict, coarse.rounds_needed, coarse.obstacle) == (
        "inconclusive",
        None,
        Obstacle.COARSE,
    )
    assert judged([12] * 10, [12] * 10, resolution=0.001).verdict == "equivalent"
    assert (
        judged([12] * 10, [12] * 10, resolution=1, metric=Metric("n", "count")).verdict
        == "equivalent"
    )
    assert judged([10] * 19 + [11.5], [10] * 20, resolution=0.001).verdict == "equivalent"
    assert until_it_stops("ticks", 1, 1).rounds < 400


def test_zero_is_below_half_a_step():
    assert judged([0] * 10, [1] * 10, resolution=1).verdict == "inconclusive"
    assert judged([0] * 20, [0] * 20, resolution=0.01).obstacle is Obstacle.COARSE
    up, down = (
        judged([0] * 5, [2.5] * 5, resolution=0.01),
        judged([2.5] * 5, [0] * 5, resolution=0.01),
    )
    assert (up.verdict, up.high, down.verdict, down.low) == ("slower", math.inf, "faster", 0)
    assert 450 < up.low < 2.495 / 0.005
    assert judged([1, -1] * 5, [1] * 10).obstacle is Obstacle.NEGATIVE


def test_rounds_that_disagree_with_their_average_end_the_group():
    found = judged(np.ones(3000), np.tile([0.98, 0.9801, 1.5], 1000) + np.arange(3000) * 1e-9)
    assert (found.verdict, found.obstacle) == ("inconclusive", Obstacle.SKEWED)
    assert found.low < 1 < found.high


def test_frequent_stalls_on_one_side_are_not_equivalent():
    stalled = np.tile([100, 100, 100, 100, 1000], 20) + np.arange(100) * 1e-3
    found = [judged(np.full(n, 100), stalled[:n]) for n in range(15, 100)]
    assert all(one.verdict != "equivalent" and one.high > 1.3 for one in found)
    assert found[-1].rounds_needed is None


@pytest.mark.parametrize("ticks", range(1, 30))
def test_readings_one_tick_apart_end_the_group(ticks):
    found = judged([ticks * 0.01] * 20, [(ticks + 1) * 0.01] * 20, resolution=0.01)
    assert found.obstacle is Obstacle.COARSE


def test_sizes_that_repeat_are_no_ticks():
    sizes = np.random.default_rng(1).choice([4096, 4096, 4096, 4352], (2, 200))
    assert judged(*sizes, metric=Metric("memory", "B"), resolution=1).verdict == "equivalent"


def test_the_rounds_needed_are_about_right():
    trials = [
        shuffled_rounds("normal", 1.01, np.random.default_rng(seed), 30) for seed in range(100)
    ]
    needed = [judged(*times, margin=0.001).rounds_needed for times in trials]
    taken = np.median([until_it_stops("normal", 1.01, seed, 0.001).rounds for seed in range(40)])
    assert taken / 2 < np.median(list(filter(None, needed))) < taken * 2


def test_doubts():
    quiet = {"elapsed_s": [1] * 10, "other_cpu_s": [0.05] * 10, "gpu_clock_mhz": [1410] * 10}
    assert doubts([cell([1] * 10, conditions=Conditions(**quiet))], [], cpus=2) == []
    rival = Conditions(**quiet | {"other_cpu_s": [0.5] * 10}, rival_cpu_s=5)
    assert doubts([cell([1] * 10, conditions=rival)], [], cpus=64) == [
        "other work kept 0.5 of the samples' own CPUs busy"
    ]
    busy = {"other_cpu_s": [1.5] * 10, "gpu_clock_mhz": [1410, None, 1200], "gpu_throttled": True}
    cells = [cell([1] * 10, conditions=Conditions(**quiet | busy)), cell([2] * 10, is_control=True)]
    assert doubts(cells, compare_group(cells, 0.01, 1), cpus=2) == [
        "other work kept 1.5 of 2 CPUs busy",
        "the GPU's clock moved between 1200 and 1410 MHz",
        "the GPU was throttled for power or heat",
        "the control, which is the baseline again, came out slower",
    ]
