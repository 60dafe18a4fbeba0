"""A search on made-up samples, with the product's own choice of rounds."""

from dataclasses import replace

from kernelsweep.analysis.search import Rounds
from kernelsweep.model.attempt import Goal
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult, Conditions

TIME = Metric("time", "s", watched=True)


def searched(axes, draw, budget, find="best", cells=None, metric=TIME):
    """`draw(index, round)` gives a value. Every sample takes a second."""
    cells = list(cells or map(CellResult, axes))
    goal = Goal(budget_s=budget, rounds=1, margin=0.01, candidates=1, is_gated=False, find=find)
    number = 1 + max((n for cell in cells for n in cell.round_numbers), default=-1)
    rounds, spent = Rounds(goal), sum(cell.rounds for cell in cells)
    while (taken := rounds.next(lambda: cells, number, spent, spent)).cells:
        if not all(cells[index].rounds for index in taken.cells):
            rounds.check_again()
        for index in taken.cells:
            cell = cells[index]
            cells[index] = replace(
                cell,
                metrics=[metric],
                values={metric.name: [*cell.values.get(metric.name, ()), draw(index, number)]},
                round_numbers=[*cell.round_numbers, number],
                confirming=cell.confirming + [number] * taken.confirms,
                conditions=Conditions(elapsed_s=[1.0]),
            )
        number, spent = number + 1, spent + len(taken.cells)
    return cells
