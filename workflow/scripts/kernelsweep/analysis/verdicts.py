"""Is a difference real? Paired log ratios, judged at planned looks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernelsweep.analysis import intervals
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult

LOOKS = (10, 20, 40, 80, 160)
# Small differences are settled late, so the later looks get most of the error rate.
_SHARES = {20: 0.08, 40: 0.12, 80: 0.2, 160: 0.6}
ERROR_RATE = 0.05  # that any interval of a group, at any look, misses its true ratio


@dataclass(frozen=True)
class Comparison:
    metric: str
    baseline: CellResult
    candidate: CellResult
    rounds: int
    ratio: float = math.nan  # candidate / baseline
    low: float = math.nan
    high: float = math.nan
    verdict: str = "inconclusive"
    rounds_needed: int | None = None  # roughly; None if decided, or if no number would do
    paired: bool = True

    @property
    def is_headline(self) -> bool:
        return self.metric == self.baseline.metrics[0].name


def alpha_at(look: int, tests: float) -> float:
    """One test's share of the error rate at one look (Bonferroni).

    Ten rounds cannot show less than 2 / 2^10. The first look gets just that, so that plain
    differences stop early, unless it would take more than half of the error rate.
    """
    least, share = 2 / 2 ** LOOKS[0], ERROR_RATE / tests
    first = least if least <= share / 2 else 0
    return first if look == LOOKS[0] else (share - first) * _SHARES[look]


def _resolution(baseline: CellResult, candidate: CellResult, metric: str, rounds: int) -> float:
    """The step of a rounded timer: its last printed digit, or the gap between much-tied values."""
    step = min(cell.resolutions.get(metric, 0.0) for cell in (baseline, candidate))
    distinct = [np.unique(cell.values[metric][:rounds]) for cell in (baseline, candidate)]
    gaps = np.concatenate([np.diff(values) for values in distinct])
    if len(gaps) and max(map(len, distinct)) <= rounds / 2:
        step = max(step, float(gaps.min()))
    return step


def _rounds_needed(
    look: int, shift: float, spread: float, blur: float, margin: float
) -> int | None:
    # Sampling noise falls with the root of the rounds, and the timer's blur not at all.
    room = max(abs(shift), math.log1p(margin) - abs(shift)) - blur
    if room <= 0:
        return None
    needed = max(2 * look, look * (spread / room) ** 2) if math.isfinite(spread) else 2 * look
    return int(float(f"{needed:.2g}"))


def compare(
    baseline: CellResult, candidate: CellResult, metric: Metric, margin: float, tests: float
) -> Comparison:
    taken = min(baseline.rounds, candidate.rounds)
    rounds = max((look for look in LOOKS if look <= taken), default=taken)
    base, other = (np.array(cell.values[metric.name][:rounds]) for cell in (baseline, candidate))
    who = (metric.name, baseline, candidate, rounds)
    if min(base.min(), other.min()) <= 0:
        return Comparison(*who)
    differences = np.log(other / base)
    shift = intervals.estimate(differences)
    if rounds < LOOKS[0]:
        return Comparison(*who, math.exp(shift), rounds_needed=LOOKS[0])

    # A rounded value may be off by half a step either way, so each end takes its worst case.
    alpha = alpha_at(rounds, tests)
    half = _resolution(baseline, candidate, metric.name, rounds) / 2
    smallest = np.finfo(float).tiny
    low = intervals.interval(np.log(np.maximum(other - half, smallest) / (base + half)), alpha)[0]
    high = intervals.interval(-np.log(np.maximum(base - half, smallest) / (other + half)), alpha)[1]
    ends = (math.exp(low), math.exp(min(high, 700))) if math.isfinite(low) else (math.nan, math.nan)

    if 1 - margin <= ends[0] and ends[1] <= 1 + margin:
        return Comparison(*who, math.exp(shift), *ends, "equivalent")
    if low > 0 or high < 0:
        better = (high < 0) == (metric.better == "lower")
        return Comparison(*who, math.exp(shift), *ends, "faster" if better else "slower")
    sharp_low, sharp_high = intervals.interval(differences, alpha)
    blur = half / float(np.median(base)) + half / float(np.median(other))
    needed = _rounds_needed(rounds, shift, (sharp_high - sharp_low) / 2, blur, margin)
    return Comparison(*who, math.exp(shift), *ends, rounds_needed=needed)


def compare_group(
    cells: Sequence[CellResult], margin: float, only_headline: bool = False
) -> Iterator[Comparison]:
    """Compare each cell that has values with the first cell that has any."""
    standing = [cell for cell in cells if cell.rounds]
    if not standing:
        return
    baseline, headline = standing[0], standing[0].metrics[0]
    judged = [metric for metric in baseline.metrics if metric.better]
    independent = len({metric.rate_of or metric.name for metric in judged})
    # The headline decides when to stop, so it keeps at least a third of the error rate.
    of_headline, of_others = min(independent, 3), max(independent, 1.5 * (independent - 1))
    for candidate in standing[1:]:
        if candidate.is_control and baseline is not cells[0]:
            continue  # its own baseline has failed
        for metric in judged:
            if metric not in candidate.metrics or (only_headline and metric != headline):
                continue
            # A phase that one side does not have, as a CPU has no transfer, has no ratio.
            if metric == headline or all(
                any(cell.values[metric.name]) for cell in (baseline, candidate)
            ):
                decides = (metric.rate_of or metric.name) == (headline.rate_of or headline.name)
                tests = (len(cells) - 1) * (of_headline if decides else of_others)
                yield compare(baseline, candidate, metric, margin, tests)


def is_finished(cells: Sequence[CellResult], rounds: int, margin: float) -> bool:
    """Whether more rounds would add nothing: the headline is decided, or the last look is past."""
    if rounds < LOOKS[0] or rounds >= LOOKS[-1]:
        return rounds >= LOOKS[-1]
    if rounds not in LOOKS:  # it was not finished at the last look, and nothing changes in between
        return False
    comparisons = list(compare_group(cells, margin, only_headline=True))
    # A control is there to be looked at. It is waited for only when nothing else is compared.
    awaited = [c for c in comparisons if not c.candidate.is_control] or comparisons
    return all(comparison.verdict != "inconclusive" for comparison in awaited)
