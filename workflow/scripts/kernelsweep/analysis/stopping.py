"""When a group has enough rounds. The timed job and the planner both ask here."""

from collections.abc import Sequence
from dataclasses import replace

from kernelsweep.analysis.intervals import FEWEST_ROUNDS
from kernelsweep.analysis.names import by_name
from kernelsweep.analysis.verdicts import Question, compare, questions
from kernelsweep.model.attempt import Goal
from kernelsweep.model.failure import Cause
from kernelsweep.model.results import CellResult

UNCOMPARED_ROUNDS = 10
UNREAD_ROUNDS = 20  # so that a corrected pattern or check finds enough of them
# Equivalence is always reached only just. A job goes on until it would stand in a campaign this many
# times as large, or each new group would add a round to all the others.
HEADROOM = 2


def covers(reached: Goal, goal: Goal) -> bool:
    """Whether a group that has reached one goal need not be looked at for the other."""
    is_longer = goal.budget_s > reached.budget_s or goal.rounds > reached.rounds
    is_finer = goal.margin < reached.margin or goal.candidates > reached.candidates
    is_another = goal.is_chained != reached.is_chained
    return not (goal.is_gated or goal.find or is_another or is_longer or is_finer)


def needs_a_fresh_start(cells: Sequence[CellResult], goal: Goal) -> bool:
    """A failure may have passed by now. But a search keeps its rounds, unless nothing in it has run."""
    has_failure = any(cell.failure for cell in cells)
    return has_failure and not (goal.find and any(cell.round_numbers for cell in cells))


def _is_open(question: Question, margin: float, headroom: int) -> bool:
    found = compare(question, margin)
    if found.verdict == "equivalent" and headroom > 1:
        found = compare(replace(question, alpha=question.alpha / headroom), margin)
    return found.rounds_needed is not None


def _is_settled(cells: Sequence[CellResult], rounds: int, goal: Goal, headroom: int) -> bool:
    groups = by_name(cells)
    awaited = [
        question
        for group in groups
        for question in questions(group, goal.candidates * len(groups), goal.is_chained)
        if question.metric.watched
        and (goal.is_gated or question.metric is question.baseline.metrics[0])
    ]
    if not awaited:
        return rounds >= UNCOMPARED_ROUNDS
    # A control is there to be looked at. It is waited for only when nothing else is compared.
    awaited = [question for question in awaited if not question.candidate.is_control] or awaited
    return rounds >= FEWEST_ROUNDS and not any(_is_open(q, goal.margin, headroom) for q in awaited)


def has_enough(
    cells: Sequence[CellResult], rounds: int, spent_s: float, goal: Goal, headroom: int = 1
) -> bool:
    """`cells` are in the order of the configuration."""
    causes = {cell.failure.cause for cell in cells if cell.failure}
    if rounds < goal.rounds:
        return False
    if spent_s >= goal.budget_s and (causes or not goal.is_gated):  # a failed cell fails any gate
        return True
    if causes & {Cause.UNREADABLE, Cause.WRONG_ANSWER} and rounds < UNREAD_ROUNDS:
        return False
    return _is_settled(cells, rounds, goal, headroom)
