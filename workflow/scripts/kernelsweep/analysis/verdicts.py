"""Is a difference real? Paired log ratios, judged with intervals that hold at any round."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

from kernelsweep.analysis.intervals import (
    FEWEST_ROUNDS,
    lower_bound,
    median,
    rounds_to_reach,
    stakes_for,
)
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult
from kernelsweep.units import COUNT, parse_unit

ERROR_RATE = 0.05  # that any interval of the campaign, at any round, misses its true ratio
WATCHED_SHARE = 0.8  # of a candidate's error rate, if it has other metrics too
_MOST_TICKS = 50  # that can be counted from a tick whose own last digit is rounded
_ZERO = 1e-100  # stands for it in a logarithm


class Obstacle(StrEnum):
    """Why more rounds would give no verdict."""

    COARSE = auto()  # the timer
    NEGATIVE = auto()  # a value, so there is no ratio
    UNLIKE = auto()  # the candidate lacks the metric, or has it in another unit
    SKEWED = auto()  # the typical round and the average round disagree
    DIRECTION = auto()  # the cells differ, but which is better is not known


@dataclass(frozen=True)
class Comparison:
    judged: Metric
    baseline: CellResult
    candidate: CellResult
    rounds: int
    ratio: float = math.nan  # candidate / baseline
    low: float = math.nan
    high: float = math.nan
    verdict: str = "inconclusive"
    rounds_needed: int | None = None  # roughly; None if decided, or if there is an obstacle
    obstacle: Obstacle | None = None
    paired: bool = True

    @property
    def metric(self) -> str:
        return self.judged.name

    @property
    def is_headline(self) -> bool:
        return self.metric == self.baseline.metrics[0].name


@dataclass(frozen=True)
class Question:
    """A comparison that is yet to be made."""

    baseline: CellResult
    candidate: CellResult
    metric: Metric
    alpha: float  # its share of the error rate


def _step(question: Question, values: Sequence[np.ndarray]) -> float:
    """Of a rounded timer: its last printed digit, or the gap between much-tied values."""
    if question.metric.unit == COUNT:
        return 0
    cells, rounds = (question.baseline, question.candidate), len(values[0])
    step = min(cell.resolutions.get(question.metric.name, 0.0) for cell in cells)
    distinct = [sorted(set(own.tolist())) for own in values]
    if question.metric.unit == "s" and 1 < max(map(len, distinct)) <= rounds / 2:
        gap = min(float(np.diff(own).min()) for own in distinct if len(own) > 1)
        # A timer counts its ticks from zero. Values that merely repeat, such as 10 and 11.5, do not.
        ticks = np.concatenate(distinct) / gap
        if ticks.max() > _MOST_TICKS or np.abs(ticks - ticks.round()).max() < 0.1:
            step = max(step, gap)
    return step


def _log_ratios(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(above, _ZERO) / np.maximum(below, _ZERO))


def _ratio(logarithm: float) -> float:
    """What came from dividing by zero, or dividing zero, is infinite or zero again."""
    return math.exp(logarithm if abs(logarithm) < 100 else logarithm * math.inf)


def _stalled_mean(differences: np.ndarray, stalls: int) -> float:
    """The mean, if it lies as far below the median as this many outliers on one side would pull it."""
    mean, error = float(differences.mean()), float(differences.std()) / math.sqrt(len(differences))
    return mean if median(differences) - mean > math.sqrt(stalls) * error else math.inf


def _undecided(
    found: Comparison, least: np.ndarray, most: np.ndarray, margin: float, alpha: float
) -> Comparison:
    """Says how many rounds it would take. Noise falls with more rounds, and a timer's blur does not."""
    low, high = median(least), median(most)
    room = max(low, -high, min(math.log1p(margin) - high, low - math.log1p(-margin)))
    has_room = room > (high - low) / 1000  # and not by a rounding error, as between 0.03 and 0.04
    needed = rounds_to_reach(least, room if has_room else (high - low) / 4, alpha)
    if not has_room and found.rounds >= 2 * needed:  # by when only the blur is left
        return replace(found, obstacle=Obstacle.COARSE)
    return replace(
        found, rounds_needed=int(float(f"{min(max(needed, 1.2 * found.rounds), 1e15):.2g}"))
    )


def compare(question: Question, margin: float) -> Comparison:
    baseline, candidate, metric = question.baseline, question.candidate, question.metric
    rounds, alpha = min(baseline.rounds, candidate.rounds), question.alpha / 2  # at each end
    found = Comparison(metric, baseline, candidate, rounds)
    if metric not in candidate.metrics:
        return replace(found, obstacle=Obstacle.UNLIKE)
    base, other = (np.array(cell.values[metric.name][:rounds]) for cell in (baseline, candidate))
    if min(base.min(), other.min()) < 0:
        return replace(found, obstacle=Obstacle.NEGATIVE)
    shift = median(_log_ratios(other, base))
    if rounds < FEWEST_ROUNDS:
        return replace(found, ratio=_ratio(shift), rounds_needed=FEWEST_ROUNDS)

    # A rounded value may be off by half a step either way, so each end takes its worst case.
    half = _step(question, (base, other)) / 2
    least, most = _log_ratios(other - half, base + half), _log_ratios(other + half, base - half)
    slowness = np.log(np.maximum([base, other], _ZERO)).sum(axis=0)
    stakes = stakes_for(-slowness if parse_unit(metric.unit).is_rate else slowness)
    bounds = lower_bound(least, stakes, alpha), -lower_bound(-most, stakes, alpha)
    low, high = sorted(bounds)  # they cross if the differences are far from symmetric
    differs = not (low <= 0 <= high or math.log1p(-margin) <= low <= high <= math.log1p(margin))
    stalls = 8 if differs else 3
    low = min(low, shift, _stalled_mean(least, stalls))
    high = max(high, shift, -_stalled_mean(-most, stalls))
    found = replace(found, ratio=_ratio(shift), low=_ratio(low), high=_ratio(high))
    if 1 - margin <= found.low and found.high <= 1 + margin:
        return replace(found, verdict="equivalent")
    if low > 0 or high < 0:
        if metric.better == "unknown":
            return replace(found, obstacle=Obstacle.DIRECTION)
        is_better = (high < 0) == (metric.better == "lower")
        return replace(found, verdict="faster" if is_better else "slower")
    if bounds[0] > bounds[1]:
        return replace(found, obstacle=Obstacle.SKEWED)
    return _undecided(found, least, most, margin, alpha)


def _between(baseline: CellResult, candidate: CellResult, candidates: float) -> Iterator[Question]:
    judged = [metric for metric in baseline.metrics if metric.better]
    # A rate and the time that it comes from are one test.
    watched = {metric.rate_of or metric.name for metric in judged if metric.watched}
    rest = {metric.rate_of or metric.name for metric in judged} - watched
    share = WATCHED_SHARE if watched and rest else bool(watched)
    shares = {name: share / len(watched) for name in watched}
    shares |= {name: (1 - share) / len(rest) for name in rest}
    for metric in judged:
        # A phase that one side does not have, as a CPU has no transfer, has no ratio.
        if metric.watched or (
            metric in candidate.metrics
            and all(any(cell.values[metric.name]) for cell in (baseline, candidate))
        ):
            alpha = ERROR_RATE / candidates * shares[metric.rate_of or metric.name]
            yield Question(baseline, candidate, metric, alpha)


def questions(
    cells: Sequence[CellResult], candidates: float, is_chained: bool = False
) -> Iterator[Question]:
    """Each cell that has values, against the first cell that has any, or against the one before it.

    `candidates` is how many share the error rate evenly (Bonferroni).
    """
    having = [cell for cell in cells if cell.rounds]
    for before, candidate in itertools.pairwise(having):
        if not candidate.is_control:
            yield from _between(before if is_chained else having[0], candidate, candidates)
        elif having[0] is cells[0]:  # or its own baseline has failed
            yield from _between(cells[0], candidate, candidates)


def compare_group(
    cells: Sequence[CellResult], margin: float, candidates: float, is_chained: bool = False
) -> list[Comparison]:
    return [compare(question, margin) for question in questions(cells, candidates, is_chained)]
