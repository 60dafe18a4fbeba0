"""Which cells the next round of `find: best` holds. It follows from the samples so far, and the budget."""

import math
from collections.abc import Sequence

from kernelsweep.analysis import race
from kernelsweep.analysis.intervals import FEWEST_ROUNDS
from kernelsweep.analysis.levels import in_checking_rounds, sample_s
from kernelsweep.analysis.promise import most_promising
from kernelsweep.analysis.race import Standing
from kernelsweep.analysis.stopping import has_enough
from kernelsweep.model.attempt import Goal, NextRound
from kernelsweep.model.results import CellResult

FIRST_CELLS, FEWEST_ENTERING = 8, 12
ANCHORS = 4  # of the best cells, which go with new ones to show how the machine has drifted
ENTRY_SHARE, RACE_SHARE = (
    0.7,
    0.95,
)  # of the budget: at least for new cells, and at most for the race
RACE_ROUNDS = 30
LAST_ROUNDS = 4  # as the budget runs out, rounds shrink so that this many are always left


def _entering(
    cells: Sequence[CellResult], waiting: list[int], ranked: list[Standing], count: int
) -> list[int]:
    levels = {one.index: one.behind for one in ranked}
    levels |= {index: math.inf for index, cell in enumerate(cells) if cell.failure and ranked}
    return most_promising([cell.axes for cell in cells], levels, waiting, count)


def _contenders(
    cells: Sequence[CellResult], ranked: list[Standing], margin: float, seconds: float
) -> list[int]:
    """The leader, and of those that might yet beat it, the best that fit into this time."""
    leader, *others = ranked
    chosen, left = [leader.index], seconds - sample_s(cells[leader.index])
    for one in others:
        if not (one.is_out or one.is_within(margin)) and (left > 0 or len(chosen) < 2):
            chosen.append(one.index)
            left -= sample_s(cells[one.index])
    return chosen


def next_in_race(cells: Sequence[CellResult], spent_s: float, goal: Goal) -> NextRound:
    ranked, budget_s = race.standings(cells), goal.budget_s
    waiting = [i for i, cell in enumerate(cells) if cell.is_waiting]
    if not ranked:
        is_hopeless = any(cell.rounds for cell in cells) or (spent_s > budget_s > 0)
        return NextRound([] if is_hopeless else _entering(cells, waiting, [], FIRST_CELLS))

    pair = race.finalists(cells, ranked[0].index)
    final_s = (FEWEST_ROUNDS + 1) * sum(sample_s(cells[index]) for index in pair)
    left_s = max(budget_s / 2, min(RACE_SHARE * budget_s, budget_s - final_s)) - spent_s
    racing = _contenders(cells, ranked, goal.margin, left_s / LAST_ROUNDS)
    tried = len(cells) - len(waiting)
    # The quicker a sample is beside a build, the less time the race needs at the end.
    race_s = RACE_ROUNDS * sum(sample_s(cells[one.index]) for one in ranked[:FIRST_CELLS])
    entry_s = left_s - min(race_s, (RACE_SHARE - ENTRY_SHARE) * budget_s)
    if waiting and entry_s > 0:
        affordable = 1 + int(entry_s / max(spent_s, 1e-9) * tried)
        # Few at a time if not all can be reached, so that each choice learns from those before.
        most = 2 * tried if affordable >= len(waiting) else max(FEWEST_ENTERING, tried // 8)
        entering = _entering(cells, waiting, ranked, min(affordable, most))
        # Ties can wait until every cell has been seen.
        unproven = {one.index for one in ranked if one.rounds < race.FEWEST_ROUNDS}
        anchors = [one.index for one in ranked[:ANCHORS]]
        return NextRound(
            list(dict.fromkeys([*anchors, *(i for i in racing if i in unproven), *entering]))
        )
    if len(racing) > 1 and left_s > 0:
        return NextRound(racing)
    final = in_checking_rounds([cells[index] for index in pair])
    if len(pair) == 1:  # the baseline has won, so there is no gain to measure
        is_done = cells[pair[0]].rounds >= goal.rounds
    elif not final[0].rounds:
        is_done = spent_s >= budget_s and goal.rounds == 1
    else:
        is_done = has_enough(final, final[0].rounds, spent_s, goal)
    return NextRound([] if is_done else pair, confirms=True)
