"""Order the calls and give each value a place in the workspace.

The program is a table that a few small loops walk, so code size and compile time follow the
number of routines and not the number of calls.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kernelsweep.kernels.me.algebra import Routine
from kernelsweep.kernels.me.codegen.calls import CallGraph, CallResult
from kernelsweep.kernels.me.codegen.options import CodeOptions
from kernelsweep.kernels.me.codegen.routines import Routines
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.physics.recursion import Currents, Recursion
from kernelsweep.kernels.me.physics.sharing import with_shared_products
from kernelsweep.model.failure import Unavailable

QUARK_WEIGHTS = (1, 2, 4)
_OPERATIONS = {
    "same": 4,
    "minkowski": 16,
    "spinor_product": 32,
    "four_gluons": 40,
    "three_gluons": 50,
}


@dataclass(frozen=True)
class CallBatch:
    """Calls of one routine. Each has a row in the table: its result's slot, then its operands'."""

    routine: Routine
    start: int  # in the table
    calls: int


@dataclass(frozen=True)
class Schedule:
    steps: list[list[CallBatch]]  # the calls within a step are independent of each other
    table: NDArray[np.uint16] | NDArray[np.uint32]
    slots: int  # real numbers per event in the workspace
    result: int

    @property
    def runs(self) -> list[CallBatch]:
        return [run for step in self.steps for run in step]

    @property
    def routines(self) -> list[Routine]:
        return list(dict.fromkeys(run.routine for run in self.runs))

    @property
    def flops(self) -> int:
        return sum(run.routine.flops * run.calls for run in self.runs)

    def rows(self, run: CallBatch) -> list[list[int]]:
        width = run.routine.operands + 1
        return self.table[run.start : run.start + run.calls * width].reshape(-1, width).tolist()


def require_inlinable(program: Schedule, options: CodeOptions, most_flops: int) -> None:
    if options.inline == "true" and program.flops > most_flops:
        raise Unavailable(
            f"too large to compile inline: {program.flops:,} operations, and the limit is {most_flops:,}"
        )


def _rough_cost(amplitudes: Currents) -> int:
    """Operations, over all helicities."""
    pending = [current for _, current in amplitudes.values()]
    seen = set(pending)
    cost = 0
    while pending:
        current = pending.pop()
        each = sum(_OPERATIONS.get(term.vertex, 56) for _, term in current.terms)
        cost += (
            each + current.propagated * (4 if current.kind == "gluon" else 80)
            << current.legs.bit_count()
        )
        children = {child for _, term in current.terms for child in term.children} - seen
        seen |= children
        pending += children
    return cost


def _levels(targets: Iterable[CallResult], done: set[CallResult]) -> list[list[CallResult]]:
    """The calls that the targets still need, each as early as its operands allow."""
    order: list[CallResult] = []

    def visit(value: CallResult) -> None:
        done.add(value)
        for operand, _ in value.operands:
            if operand not in done:
                visit(operand)
        order.append(value)

    for target in targets:
        if target not in done:
            visit(target)
    depth: dict[CallResult, int] = {}
    for value in order:
        depth[value] = 1 + max((depth.get(operand, -1) for operand, _ in value.operands))
    levels = defaultdict(list)
    for value in order:
        levels[depth[value]].append(value)
    return [levels[level] for level in sorted(levels)]


def call_graph(options: CodeOptions, tiled_legs: int) -> CallGraph:
    process = parse_process(options.process)
    choices = [Recursion(process, weight).amplitudes() for weight in QUARK_WEIGHTS]
    # Shared products take room, of which a GPU's block may have too little.
    amplitudes = min(map(with_shared_products, choices) if tiled_legs else choices, key=_rough_cost)
    routines = Routines(options.order, options.parameters)
    return CallGraph(process, amplitudes, routines, options.massive_b, tiled_legs)


def levels_of(graph: CallGraph, helicities_per_batch: int) -> list[list[CallResult]]:
    """Small batches keep the workspace in cache; large ones give a GPU more calls at once."""
    squares = [own for own in graph.squares if own]
    tiles_per_batch = max(1, helicities_per_batch >> graph.tiled_legs)
    done = {graph.input}
    levels = []
    for first in range(0, len(squares), tiles_per_batch):
        levels += _levels(itertools.chain(*squares[first : first + tiles_per_batch]), done)
    return levels + _levels([graph.result], done)


def expiring_after(levels: list[list[CallResult]]) -> defaultdict[int, list[CallResult]]:
    """The values that each level is the last to read."""
    last_use = {
        operand: step
        for step, level in enumerate(levels)
        for value in level
        for operand, _ in value.operands
    }
    expiring = defaultdict(list)
    for value, step in last_use.items():
        if value.routine:
            expiring[step].append(value)
    return expiring


def generate(graph: CallGraph, helicities_per_batch: int) -> Schedule:
    """For one thread, which makes every call."""
    levels = levels_of(graph, helicities_per_batch)
    expiring = expiring_after(levels)

    def size(value: CallResult) -> int:
        return sum(value.shape)

    slot, slots = {graph.input: 0}, 0
    free: defaultdict[int, list[int]] = defaultdict(list)
    steps = []
    table: list[int] = []
    for step, level in enumerate(levels):
        by_routine = defaultdict(list)
        for value in level:
            by_routine[value.routine].append(value)
        runs = []
        for routine, values in by_routine.items():
            assert routine is not None
            runs.append(CallBatch(routine, len(table), len(values)))
            for value in values:
                if free[size(value)]:
                    slot[value] = free[size(value)].pop()
                else:
                    slot[value], slots = slots, slots + size(value)
                table += [slot[value], *(slot[operand] + at for operand, at in value.operands)]
        steps.append(runs)
        for value in expiring[step]:
            free[size(value)].append(slot[value])
    rows = np.array(table, np.uint16) if slots < 2**16 else np.array(table, np.uint32)
    return Schedule(steps, rows, slots, slot[graph.result])
