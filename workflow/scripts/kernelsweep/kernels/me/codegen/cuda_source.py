"""The matrix element as CUDA source: routines that a table calls, or every call written out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kernelsweep.backends.compile_cuda import defined
from kernelsweep.kernels.me.algebra import Routine
from kernelsweep.kernels.me.codegen import warps
from kernelsweep.kernels.me.codegen.cuda_routine import TYPES, body, per_event_kernel
from kernelsweep.kernels.me.codegen.options import CodeOptions
from kernelsweep.kernels.me.codegen.schedule import Schedule
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.physics.rambo import rambo

DRIVER = Path(__file__).with_name("driver.cu")


def _entry(number: int, entry: np.dtype) -> str:
    chunk, byte = divmod(number * entry.itemsize, warps.CHUNK_BYTES)
    word = f"chunk{chunk}.{'xyzw'[byte // 4]}"
    return word if entry.itemsize == 4 else f"({word} {'>> 16' if byte % 4 else '& 0xFFFF'})"


def _called_by_table(routine: Routine, name: str, bits: int, entry: np.dtype) -> Iterator[str]:
    # Only an operand of one number can start in the middle of a pair.
    wide = {leaf[1] for leaf in routine.operations if leaf[0] == "load" and leaf[2]}

    def in_pair(place: str, component: int) -> str:
        return f"workspace.pair({place}, {component // 2}).{'xy'[component % 2]}"

    def operand(kind: str, number: int, component: int) -> str:
        place = _entry(2 + number, entry)
        if kind == "input":
            return f"event.momenta[{place} + {component}]"
        return in_pair(place, component) if number in wide else f"workspace.number({place})"

    yield f"ROUTINE {name}(const Event& event, Workspace workspace, uint4 chunk0,"
    yield " const uint4* __restrict__ task, unsigned calls) {\n"
    for chunk in range(1, warps.chunks_of(routine, entry)):
        yield f"const uint4 chunk{chunk} = task[{chunk} * calls];\n"
    results = (in_pair(_entry(1, entry), i) for i in range(len(routine.results)))
    yield body(routine, bits, operand, results) + "}\n"


def _whole(options: CodeOptions, routines: str, **constants: int) -> str:
    process = parse_process(options.process)
    declarations, _, kernels = DRIVER.read_text().partition("// ROUTINES\n")
    constants |= {name: getattr(warps, name) for name in ("ROW_BYTES", "ENDS_STEP", "IS_IDLE")}
    return (
        defined(PARTICLES=len(process.pdg_ids), PARAMETERS=len(standard_model.PARAMETERS))
        + defined(**constants)
        + f"typedef {TYPES[options.stored_bits]} real;\n{declarations}{routines}"
        + per_event_kernel(rambo(process.masses), 4 * len(process.pdg_ids) - 8)
        + kernels
    )


def table_driven(
    options: CodeOptions, routines: list[Routine], entry: np.dtype, most_threads: int, shared: bool
) -> str:
    source, cases = list[str](), []
    for number, routine in enumerate(routines, 1):
        name = f"{routine.name}_{number}"
        source += _called_by_table(routine, name, options.bits_of(routine.name), entry)
        cases.append(f"CASE({number}, {name}, {warps.chunks_of(routine, entry)})")
    source.append(defined(CASES=" ".join(cases)))
    return _whole(
        options, "".join(source), INLINE=0, MOST_THREADS=most_threads, IN_SHARED_MEMORY=int(shared)
    )


def inlined(options: CodeOptions, program: Schedule, most_threads: int) -> str:
    source = [
        f"ROUTINE all_calls(const Event& event, double& result) {{\nreal w[{program.slots}];\n"
    ]
    for run in program.runs:
        for row in program.rows(run):

            def operand(kind: str, number: int, component: int, row: list[int] = row) -> str:
                return (
                    f"{'event.momenta' if kind == 'input' else 'w'}[{row[number + 1] + component}]"
                )

            results = (f"w[{row[0] + i}]" for i in range(len(run.routine.results)))
            source.append(body(run.routine, options.bits_of(run.routine.name), operand, results))
    source.append(f"result = w[{program.result}];\n}}\n")
    return _whole(options, "".join(source), INLINE=1, MOST_THREADS=most_threads)
