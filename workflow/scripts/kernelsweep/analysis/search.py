"""Which cells a group's next round holds, if any. The timed job and the planner both ask here."""

from collections.abc import Callable, Sequence

from kernelsweep.analysis.bisecting import next_in_history
from kernelsweep.analysis.racing import next_in_race
from kernelsweep.analysis.stopping import HEADROOM, has_enough
from kernelsweep.model.attempt import Goal, NextRound
from kernelsweep.model.results import CellResult

_CHECKED_EVERY = 0.03  # of the samples so far, as a check takes time in proportion to them
_YOUNG_RACE = 2000  # samples, up to which every round is checked, as cells drop out quickly


def next_round(
    cells: Sequence[CellResult], rounds: int, spent_s: float, goal: Goal, headroom: int = 1
) -> NextRound:
    """`cells` are in the order of the configuration."""
    if goal.find:
        first_named = [cell.with_values_of(cell.parts[0]) if cell.parts else cell for cell in cells]
        return (next_in_race if goal.find == "best" else next_in_history)(
            first_named, spent_s, goal
        )
    is_done = rounds and has_enough(cells, rounds, spent_s, goal, headroom)
    return NextRound([] if is_done else list(range(len(cells))))


class Rounds:
    """For a timed job, which asks before every round."""

    def __init__(self, goal: Goal) -> None:
        self._goal, self._last, self._next_check = goal, NextRound([]), 0.0

    def next(
        self, cells: Callable[[], list[CellResult]], rounds: int, samples: int, spent_s: float
    ) -> NextRound:
        goal = self._goal
        is_out_of_time = spent_s >= goal.budget_s and not goal.is_gated
        if samples >= self._next_check or is_out_of_time:
            is_young_race = goal.find == "best" and samples < _YOUNG_RACE
            self._next_check = 0 if is_young_race else samples * (1 + _CHECKED_EVERY)
            self._last = next_round(cells(), rounds, spent_s, goal, HEADROOM)
        return self._last

    def check_again(self) -> None:
        """For when the last round's cells have changed: they are new, or one has failed."""
        self._next_check = 0
