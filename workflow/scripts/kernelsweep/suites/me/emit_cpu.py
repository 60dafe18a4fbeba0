"""Build the matrix element for a CPU: LLVM IR in which each vector lane is one event."""

from llvmlite import ir

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.ir import (
    I8,
    I32,
    I64,
    POINTER,
    constant,
    define,
    element_at,
    loop,
    vector_type,
)
from kernelsweep.backends.targets import Target
from kernelsweep.suites.me.algebra import Routine
from kernelsweep.suites.me.process import parse_process
from kernelsweep.suites.me.schedule import Program, generate

HELICITIES_PER_BATCH = 8
DOUBLE = ir.DoubleType()
_BINARY = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}


class _Emitter:
    def __init__(self, program: Program, lanes: int) -> None:
        self.module = ir.Module()
        self._program = program
        self._lanes = lanes
        self._real = vector_type(DOUBLE, lanes)
        self._entry = ir.IntType(8 * program.table.itemsize)
        suffix = f"v{lanes}f64" if lanes > 1 else "f64"
        self._sqrt, self._copysign = (
            ir.Function(self.module, ir.FunctionType(self._real, [self._real] * count), name)
            for name, count in ((f"llvm.sqrt.{suffix}", 1), (f"llvm.copysign.{suffix}", 2))
        )

    def _run_function(self, routine: Routine, number: int) -> ir.Function:
        """(workspace, rows, calls): call the routine once for each row."""
        function, b = define(self.module, f"{routine.name}_{number}", [POINTER, POINTER, I64])
        function.attributes.add("noinline")
        workspace, rows, calls = function.args
        width = I64(routine.operands + 1)
        with loop(b, b.mul(calls, width), width) as start:
            row = element_at(b, rows, self._entry, start)
            bases: dict[int, ir.Value] = {}

            def address(column: int, component: int) -> ir.Value:
                if column not in bases:
                    slot = b.load(element_at(b, row, self._entry, I64(column)), typ=self._entry)
                    bases[column] = element_at(b, workspace, self._real, b.zext(slot, I64))
                return element_at(b, bases[column], self._real, I64(component))

            values: list[ir.Value] = []
            for kind, *arguments in routine.operations:
                if kind == "load":
                    value = b.load(address(arguments[0] + 1, arguments[1]), typ=self._real)
                elif kind == "const":
                    value = constant(self._real, arguments[0])
                else:
                    value = self._arithmetic(b, kind, [values[i] for i in arguments])
                values.append(value)
            for component, result in enumerate(routine.results):
                b.store(values[result], address(0, component))
        b.ret_void()
        return function

    def _arithmetic(self, b: ir.IRBuilder, kind: str, operands: list[ir.Value]) -> ir.Value:
        if kind == "sqrt":
            return b.call(self._sqrt, operands)
        if kind == "sign":
            return b.call(self._copysign, [constant(self._real, 1.0), *operands])
        if kind == "neg":
            return b.fneg(*operands, flags=["contract", "nsz"])
        return getattr(b, _BINARY[kind])(*operands, flags=["contract", "nsz"])

    def _pack(self, b: ir.IRBuilder, scalars: list[ir.Value]) -> ir.Value:
        if self._lanes == 1:
            return scalars[0]
        vector = self._real(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = b.insert_element(vector, scalar, I32(lane))
        return vector

    def define_entry(self, name: str, particles: int) -> None:
        """(momenta, alpha_s, alpha_s stride, top width, results, events, workspace)"""
        program = self._program
        content = bytearray(program.table.tobytes())
        table = ir.GlobalVariable(self.module, ir.ArrayType(I8, len(content)), "table")
        table.initializer, table.global_constant, table.align = table.value_type(content), True, 4
        table.type = POINTER
        functions = {r: self._run_function(r, i) for i, r in enumerate(program.routines)}

        function, b = define(
            self.module, name, [POINTER, POINTER, I64, DOUBLE, POINTER, I64, POINTER]
        )
        momenta, alpha_s, alpha_s_stride, top_width, results, count, workspace = function.args

        def slot(index: int) -> ir.Value:
            return element_at(b, workspace, self._real, I64(index))

        def gather(array: ir.Value, starts: list[ir.Value], offset: int) -> ir.Value:
            places = (element_at(b, array, DOUBLE, b.add(start, I64(offset))) for start in starts)
            return self._pack(b, [b.load(place, typ=DOUBLE) for place in places])

        b.store(self._pack(b, [top_width] * self._lanes), slot(4 * particles + 1))
        last = b.sub(count, I64(1))
        with loop(b, count, I64(self._lanes)) as first:
            # Lanes past the end repeat the last event, so any number of events works.
            events = [b.add(first, I64(lane)) for lane in range(self._lanes)]
            events = [b.select(b.icmp_signed("<", event, last), event, last) for event in events]
            starts = [b.mul(event, I64(4 * particles)) for event in events]
            for component in range(4 * particles):
                b.store(gather(momenta, starts, component), slot(component))
            starts = [b.mul(event, alpha_s_stride) for event in events]
            b.store(gather(alpha_s, starts, 0), slot(4 * particles))
            for run in program.runs:
                rows = element_at(b, table, self._entry, I64(run.start))
                b.call(functions[run.routine], [workspace, rows, I64(run.calls)])
            for lane, event in enumerate(events):
                value = b.load(element_at(b, slot(program.result), DOUBLE, I64(lane)), typ=DOUBLE)
                b.store(value, element_at(b, results, DOUBLE, event))
        b.ret_void()


def build(target: Target, process: str) -> Artefact:
    parsed = parse_process(process)
    program = generate(parsed, HELICITIES_PER_BATCH)
    lanes = target.lanes(64)
    emitter = _Emitter(program, lanes)
    emitter.define_entry("matrix_element", len(parsed.pdg_ids))
    artefact = compile_object([str(emitter.module)], "matrix_element", target)
    artefact.facts |= program.facts | {"lanes": lanes}
    return artefact
