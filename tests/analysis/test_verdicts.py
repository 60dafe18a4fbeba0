"""The statistics, on seeded samples whose true ratio is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kernelsweep.analysis import intervals
from kernelsweep.analysis.doubts import doubts
from kernelsweep.analysis.verdicts import ERROR_RATE, LOOKS, alpha_at, compare_group, is_finished
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult, Conditions

TIME, RATE = Metric("time", "s"), Metric("rate", "1/s", "higher")


def cell(values, metric=TIME, resolution=0.0, **fields):
    return CellResult(
        {},
        metrics=[metric],
        values={metric.name: list(values)},
        resolutions={metric.name: resolution},
        **fields,
    )


def judged(baseline, candidate, **options):
    (comparison,) = compare_group([cell(baseline, **options), cell(candidate, **options)], 0.01)
    return comparison


@given(st.integers(0, 2**32), st.sampled_from([10, 20, 40]), st.sampled_from([0.002, 0.01, 0.05]))
def test_the_interval_is_what_scipys_signed_rank_test_does_not_reject(seed, count, alpha):
    differences = np.random.default_rng(seed).standard_t(3, count)
    low, high = intervals.interval(differences, alpha)
    p = [
        stats.wilcoxon(differences - shift, method="exact").pvalue
        for shift in (low - 1e-9, low + 1e-9, high - 1e-9, high + 1e-9)
    ]
    assert [value > alpha for value in p] == [False, True, True, False]
    assert low <= intervals.estimate(differences) <= high


@pytest.mark.parametrize("tests", [1, 2, 5, 6, 12, 13, 500])
def test_all_looks_and_comparisons_share_the_error_rate(tests):
    assert tests * sum(alpha_at(look, tests) for look in LOOKS) == pytest.approx(ERROR_RATE)


def noise(kind, chance, count):
    """Factors on successive samples, in the order that they ran."""
    if kind == "drift":  # a machine that slows down, with a random walk and bursts of other work
        bursts = np.repeat(chance.random(count // 8) < 0.2, 8) * 0.5
        return np.exp(
            np.linspace(0, 0.5, count) + np.cumsum(chance.normal(0, 0.01, count)) + bursts
        )
    if kind == "heavy tails":
        return 1 + 0.01 * chance.pareto(1.1, count)
    return np.exp(chance.normal(0, 0.01, count))


TIMERS = {  # how a time is read, and the resolution that its digits show
    "drift": (lambda times, _: times, 0),
    "heavy tails": (lambda times, _: times, 0),
    "rounded": (lambda times, _: np.round(times), 1),
    "truncated": (lambda times, _: np.floor(times), 1),
    "ticks": (lambda times, chance: 4 * np.floor(times / 4 + chance.random(times.shape)), 1e-6),
}


def campaign(kind, ratios, seed):
    """Shuffled rounds until the stopping rule says so. Returns the last comparisons."""
    chance = np.random.default_rng(seed)
    truth = chance.uniform(45, 55) * np.array([1, *ratios])
    order = np.argsort(chance.random((LOOKS[-1], len(truth))))
    factors = np.take_along_axis(
        noise(kind, chance, order.size).reshape(order.shape), order, axis=1
    )
    read, resolution = TIMERS[kind]
    times = read(truth * factors, chance)
    for look in LOOKS:
        cells = [cell(column[:look], resolution=resolution) for column in times.T]
        if is_finished(cells, look, 0.01):
            return list(compare_group(cells, 0.01))


@pytest.mark.parametrize("kind", TIMERS)
@pytest.mark.parametrize("ratios", [(1,), (1, 1, 1), (1.015,)])
def test_coverage_and_false_alarms(kind, ratios):
    trials = [campaign(kind, ratios, seed) for seed in range(200)]
    missed = sum(
        any(not c.low <= r <= c.high for c, r in zip(t, ratios, strict=True)) for t in trials
    )
    assert missed <= stats.binom.ppf(0.99, len(trials), ERROR_RATE)
    verdicts = [{comparison.verdict for comparison in trial} for trial in trials]
    wrong = {"faster", "slower"} if ratios[0] == 1 else {"faster", "equivalent"}
    assert sum(bool(found & wrong) for found in verdicts) <= ERROR_RATE * len(trials)
    if ratios[0] > 1 and kind in ("drift", "heavy tails"):
        assert verdicts.count({"slower"}) >= 0.9 * len(trials)


def test_the_four_verdicts_and_which_way_is_better():
    base = 1 + np.arange(10) / 7
    jitter = 1 + np.linspace(-1e-3, 1e-3, 10)
    assert judged(base, base * jitter * 1.014).verdict == "slower"
    assert judged(base, base * jitter * 1.014, metric=RATE).verdict == "faster"
    assert judged(base, base * jitter * 1.005).verdict == "equivalent"
    assert judged(base, base * jitter**50).verdict == "inconclusive"
    assert judged(base, base * jitter * 1.014).ratio == pytest.approx(1.014)


def test_a_verdict_uses_the_last_completed_look():
    assert (judged([1] * 9, [2] * 9).verdict, judged([1] * 9, [2] * 9).rounds_needed) == (
        "inconclusive",
        10,
    )
    late = judged([1] * 19, [2] * 10 + [0.1] * 9)
    assert (late.verdict, late.rounds, late.ratio) == ("slower", 10, pytest.approx(2))


def test_a_coarse_timer_cannot_show_equivalence():
    coarse = judged([12] * 160, [12] * 160, resolution=1)
    assert (coarse.verdict, coarse.rounds_needed) == ("inconclusive", None)
    assert judged([12] * 10, [12] * 10, resolution=0.001).verdict == "equivalent"
    assert judged([0] * 10, [1] * 10, resolution=1).verdict == "inconclusive"


def test_the_rounds_needed_are_about_right():
    chance = np.random.default_rng(1)
    trials = [judged(np.ones(20), np.exp(chance.normal(0.02, 0.06, 20))) for _ in range(200)]
    needed = np.median([trial.rounds_needed for trial in trials if trial.rounds_needed])
    exact = (stats.norm.ppf(1 - 0.01 / 2) * 0.06 / 0.02) ** 2
    assert exact / 2 < needed < exact * 3


def test_doubts():
    quiet = {"elapsed_s": [1] * 10, "other_cpu_s": [0.05] * 10, "gpu_clock_mhz": [1410] * 10}
    assert doubts([cell([1] * 10, conditions=Conditions(**quiet))], [], cpus=2) == []
    busy = {"other_cpu_s": [1.5] * 10, "gpu_clock_mhz": [1410, None, 1200], "gpu_throttled": True}
    cells = [cell([1] * 10, conditions=Conditions(**quiet | busy)), cell([2] * 10, is_control=True)]
    assert doubts(cells, list(compare_group(cells, 0.01)), cpus=2) == [
        "other work kept 1.5 of 2 CPUs busy",
        "the GPU's clock moved between 1200 and 1410 MHz",
        "the GPU was throttled for power or heat",
        "the control, which is the baseline again, came out slower",
    ]
