"""When the cells of a search that were traced can stand for the others.

Among hundreds of cells, tracing each would take most of the budget. If every value on a cell's axes has
been traced in some other cell, and all traces showed the same inputs, the axes do not select any.
"""

from kernelsweep.model.recipe import AxisValue, Cell

FEWEST_TRACES = 8


class Coverage:
    def __init__(self) -> None:
        self._values, self._inputs, self._traces = set[tuple[str, AxisValue]](), set[str](), 0

    def add(self, cell: Cell, inputs: str) -> None:
        """`inputs` is a digest."""
        self._values.update(cell.items())
        self._inputs.add(inputs)
        self._traces += 1

    def stands_for(self, cell: Cell) -> bool:
        are_alike = self._traces >= FEWEST_TRACES and len(self._inputs) == 1
        return are_alike and cell.items() <= self._values
