"""Build the matrix element and its phase space for a CPU."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.ir import I8, I64, POINTER, define, element_at, loop, shuffle
from kernelsweep.kernels.me.algebra import Operation, Routine
from kernelsweep.kernels.me.codegen.llvm_routine import (
    DOUBLE,
    converted,
    define_per_event,
    emit,
    event_loop,
    gather,
    real_type,
    rows_of,
    scatter,
    splat,
)
from kernelsweep.kernels.me.codegen.options import CodeOptions
from kernelsweep.kernels.me.codegen.schedule import (
    Schedule,
    call_graph,
    generate,
    require_inlinable,
)
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.physics.rambo import rambo
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

HELICITIES_PER_BATCH = 32
TILED_LEGS = 2  # four complex amplitudes take half of the registers
FIRST_CACHE_BYTES = 32 * 1024
MOST_INLINED_FLOPS = 400_000  # about a minute to compile
FLOPS_PER_FUNCTION = 1000  # of inlined code: LLVM's time grows faster than a function's length


class _Emitter:
    """Its functions take (slots, inputs, parameters); the inputs are the momenta, then alpha_s."""

    def __init__(
        self, module: ir.Module, program: Schedule, options: CodeOptions, lanes: int, particles: int
    ) -> None:
        self._module, self._program, self._options, self._lanes = module, program, options, lanes
        self._alpha_s = 4 * particles
        self._stored, self._input = real_type(options.stored_bits, lanes), real_type(64, lanes)
        self._entry = ir.IntType(8 * program.table.itemsize)

    def _function(self, name: str, *more: ir.Type) -> tuple[ir.Function, ir.IRBuilder]:
        function, b = define(
            self._module, f"{name}_{len(self._module.globals)}", [POINTER] * 3 + list(more)
        )
        function.attributes.add("noinline")
        return function, b

    def _reader(
        self, b: ir.IRBuilder, slot_of: Callable[[int], ir.Value]
    ) -> Callable[[Operation], ir.Value]:
        """`slot_of` gives an operand's slot."""
        slots, inputs, parameters = b.function.args[:3]
        bases: dict[int, ir.Value] = {}

        def read(leaf: Operation) -> ir.Value:
            if leaf[0] == "parameter":
                return splat(
                    b,
                    b.load(element_at(b, parameters, DOUBLE, I64(leaf[1])), typ=DOUBLE),
                    self._lanes,
                )
            if leaf[0] == "alpha_s":
                return b.load(
                    element_at(b, inputs, self._input, I64(self._alpha_s)), typ=self._input
                )
            array, kind = (inputs, self._input) if leaf[0] == "input" else (slots, self._stored)
            if leaf[1] not in bases:
                bases[leaf[1]] = element_at(b, array, kind, slot_of(leaf[1]))
            return b.load(element_at(b, bases[leaf[1]], kind, I64(leaf[2])), typ=kind)

        return read

    def _store(self, b: ir.IRBuilder, slot: ir.Value, results: list[ir.Value]) -> None:
        base = element_at(b, b.function.args[0], self._stored, slot)
        for component, value in enumerate(results):
            b.store(
                converted(b, value, self._options.stored_bits),
                element_at(b, base, self._stored, I64(component)),
            )

    def _calls(
        self, b: ir.IRBuilder, routine: Routine, rows: list[Callable[[int], ir.Value]]
    ) -> None:
        """One call, or two side by side in a vector of twice the lanes. A row gives a column's slot."""
        bits, lanes = self._options.bits_of(routine.name), self._lanes
        readers = [self._reader(b, lambda operand, row=row: row(operand + 1)) for row in rows]  # type: ignore[misc]
        if len(rows) == 1:
            return self._store(b, rows[0](0), emit(b, routine, real_type(bits, lanes), readers[0]))

        def both(leaf: Operation) -> ir.Value:
            first, second = (converted(b, read(leaf), bits) for read in readers)
            return shuffle(b, first, second, range(2 * lanes))

        results = emit(b, routine, real_type(bits, 2 * lanes), both)
        for half, row in enumerate(rows):
            self._store(
                b,
                row(0),
                [shuffle(b, r, r, range(half * lanes, (half + 1) * lanes)) for r in results],
            )

    def _together(self, routine: Routine) -> int:
        """Single precision gains only if it fills the register, so `mixed` sums two at once."""
        return (
            2
            if self._lanes > 1 and self._options.bits_of(routine.name) < self._options.stored_bits
            else 1
        )

    def _looping(self, routine: Routine) -> ir.Function:
        """(..., rows, calls): call the routine once for each row."""
        function, b = self._function(routine.name, POINTER, I64)
        table, calls = function.args[3:]
        width, together = routine.operands + 1, self._together(routine)
        end = b.mul(calls, I64(width))

        def row_at(start: ir.Value) -> Callable[[int], ir.Value]:
            row = element_at(b, table, self._entry, start)
            return lambda column: b.zext(
                b.load(element_at(b, row, self._entry, I64(column)), typ=self._entry), I64
            )

        with loop(b, end, I64(width * together)) as start:
            starts = [start]
            if together == 2:  # an odd last row is taken twice
                second = b.add(start, I64(width))
                starts.append(b.select(b.icmp_signed("<", second, end), second, start))
            self._calls(b, routine, list(map(row_at, starts)))
        b.ret_void()
        return function

    def _table_driven(self) -> list[tuple[ir.Function, list[ir.Value]]]:
        content = bytearray(self._program.table.tobytes())
        table = ir.GlobalVariable(self._module, ir.ArrayType(I8, len(content)), "table")
        table.initializer, table.global_constant, table.align = table.value_type(content), True, 4
        functions = {routine: self._looping(routine) for routine in self._program.routines}
        return [
            (
                functions[run.routine],
                [table.gep([I64(0), I64(run.start * self._entry.width // 8)]), I64(run.calls)],
            )
            for run in self._program.runs
        ]

    def _inlined(self) -> list[tuple[ir.Function, list[ir.Value]]]:
        """Every call written out, with its slots as constants."""
        builders: list[ir.IRBuilder] = []
        flops = FLOPS_PER_FUNCTION
        for run in self._program.runs:
            rows, together = self._program.rows(run), self._together(run.routine)
            for first in range(0, len(rows), together):
                if flops >= FLOPS_PER_FUNCTION:
                    builders.append(self._function("calls")[1])
                    flops = 0
                flops += run.routine.flops
                self._calls(
                    builders[-1],
                    run.routine,
                    [list(map(I64, row)).__getitem__ for row in rows[first : first + together]],
                )
        for b in builders:
            b.ret_void()
        return [(b.function, []) for b in builders]

    def define_matrix_element(self) -> None:
        """(momenta, alpha_s, its stride, parameters, results, events, workspace)"""
        steps = self._inlined() if self._options.inline == "true" else self._table_driven()
        function, b = define(
            self._module, "matrix_element", [POINTER, POINTER, I64, POINTER, POINTER, I64, POINTER]
        )
        momenta, alpha_s, alpha_s_stride, parameters, results, count, inputs = function.args
        slots = element_at(b, inputs, self._input, I64(self._alpha_s + 1))
        with event_loop(b, count, self._lanes) as events:
            rows = rows_of(b, momenta, events, I64(self._alpha_s))
            for column in range(self._alpha_s):
                b.store(gather(b, rows, column), element_at(b, inputs, self._input, I64(column)))
            coupling = gather(b, rows_of(b, alpha_s, events, alpha_s_stride), 0)
            b.store(coupling, element_at(b, inputs, self._input, I64(self._alpha_s)))
            for step, arguments in steps:
                b.call(step, [slots, inputs, parameters, *arguments])
            result = b.load(
                element_at(b, slots, self._stored, I64(self._program.result)), typ=self._stored
            )
            scatter(b, rows_of(b, results, events, I64(1)), 0, converted(b, result, 64))
        b.ret_void()


def build(target: Target, **axes: Any) -> Artefact:
    options = CodeOptions(**axes)
    process = parse_process(options.process)
    graph = call_graph(options, TILED_LEGS)
    program = generate(graph, HELICITIES_PER_BATCH)
    lanes, particles = target.lanes(options.stored_bits), len(process.pdg_ids)
    if FIRST_CACHE_BYTES < program.slots * lanes * options.stored_bits // 8 < 2 * FIRST_CACHE_BYTES:
        program = generate(graph, 2**TILED_LEGS)  # which about halves the workspace
    require_inlinable(program, options, MOST_INLINED_FLOPS)
    module = ir.Module()
    _Emitter(module, program, options, lanes, particles).define_matrix_element()
    define_per_event(module, rambo(process.masses), 4 * particles - 8, target.lanes(64))
    artefact = compile_object([str(module)], ["matrix_element", "phase_space"], target)
    bytes_per_event = 8 * (4 * particles + 1) + program.slots * options.stored_bits // 8
    return artefact.with_facts(
        flops_per_event=program.flops,
        bytes_per_event=bytes_per_event,
        lanes=lanes,
    )
