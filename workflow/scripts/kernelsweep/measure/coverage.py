"""When the cells of a search that were traced can stand for the others.

Among hundreds of cells, tracing each would take most of the budget. If every value on a cell's axes has
been traced in some other cell, and all traces showed the same inputs, no single value selects any.
A pair of values still might, so every cell is traced where the budget allows.
"""

from kernelsweep.model.recipe import AxisValue, Cell
from kernelsweep.model.requests import MeasureRequest

FEWEST_TRACES = 8
AMPLE_BUDGET_S = 1  # for each cell; tracing a small build and its run takes about 0.2 s


class Coverage:
    def __init__(self, request: MeasureRequest) -> None:
        self._is_tight = request.goal.budget_s < AMPLE_BUDGET_S * len(request.cells)
        self._values, self._inputs, self._traces = set[tuple[str, AxisValue]](), set[str](), 0

    def add(self, cell: Cell, inputs: str) -> None:
        """`inputs` is a digest."""
        self._values.update(cell.items())
        self._inputs.add(inputs)
        self._traces += 1

    def stands_for(self, cell: Cell) -> bool:
        are_alike = self._traces >= FEWEST_TRACES and len(self._inputs) == 1
        return self._is_tight and are_alike and cell.items() <= self._values
