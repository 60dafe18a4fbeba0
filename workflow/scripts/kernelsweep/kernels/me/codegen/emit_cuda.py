"""Build the matrix element and its phase space for a GPU."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelsweep.backends.compile_cuda import compile_cubin, shared_memory_limit
from kernelsweep.kernels.me.codegen.cuda_routine import TYPES, body, per_event_kernel
from kernelsweep.kernels.me.codegen.options import CodeOptions
from kernelsweep.kernels.me.codegen.schedule import Schedule, generate, require_inlinable
from kernelsweep.kernels.me.kernel_cuda import TABLE
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.physics.rambo import rambo
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

DRIVER = Path(__file__).with_name("driver.cu")
WARP = 32
HELICITIES_PER_BATCH = 16
MOST_INLINED_FLOPS = 50_000  # about a minute to compile
PREFERRED_SHARED_BYTES = 48 * 1024  # per block, which leaves room for several on a multiprocessor


def _runs(program: Schedule, lanes: int, block: int) -> Iterable[str]:
    numbers = {routine: number for number, routine in enumerate(program.routines)}
    for step in program.steps:
        # Each run starts on the warp after the last one's, so that short runs go side by side.
        first_thread = 0
        for run in step:
            fields = (
                numbers[run.routine],
                run.start,
                run.calls,
                first_thread,
                int(run is step[-1]),
            )
            yield "{" + ", ".join(map(str, fields)) + "}"
            first_thread = (first_thread + -(-run.calls * lanes // WARP) * WARP) % block


def _table_driven(program: Schedule, options: CodeOptions, lanes: int) -> str:
    def operand(kind: str, number: int, component: int) -> str:
        slot = f"row[{number + 1}] + {component}"
        return f"event.momenta[{slot}]" if kind == "input" else f"w[({slot}) * LANES]"

    source, cases = [], []
    for number, routine in enumerate(program.routines):
        name = f"{routine.name}_{number}"
        results = (f"w[(row[0] + {i}) * LANES]" for i in range(len(routine.results)))
        source.append(
            f"ROUTINE {name}(const Event& event, real* w, const entry* __restrict__ row) "
        )
        source.append(body(routine, options.bits_of(routine.name), operand, results))
        cases.append(f"CASE({number}, {name}, {routine.operands + 1})")
    runs = ", ".join(_runs(program, lanes, options.block))
    return "".join(source) + f"#define RUNS {runs}\n#define CASES {' '.join(cases)}\n"


def _inlined(program: Schedule, options: CodeOptions) -> str:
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
    return "".join(source) + f"result = w[{program.result}];\n}}\n"


def build(target: Target, **axes: Any) -> Artefact:
    options = CodeOptions(**axes)
    process, inline = parse_process(options.process), options.inline == "true"
    program = generate(options, 1 if inline else HELICITIES_PER_BATCH, odd_sizes=not inline)
    require_inlinable(program, options, MOST_INLINED_FLOPS)
    bytes_per_event = program.slots * options.stored_bits // 8
    in_shared = not inline and bytes_per_event <= shared_memory_limit(target)
    fitting = max(1, PREFERRED_SHARED_BYTES // bytes_per_event)
    # Without room in shared memory, the events of a block fill a 32-byte sector of global memory.
    lanes = min(WARP, 1 << (fitting.bit_length() - 1)) if in_shared else 256 // options.stored_bits

    constants = {
        "BLOCK": options.block,
        "LANES": lanes,
        "SLOTS": program.slots,
        "RESULT": program.result,
    }
    constants |= {
        "PARTICLES": len(process.pdg_ids),
        "INLINE": int(inline),
        "IN_SHARED_MEMORY": int(in_shared),
    }
    declarations, _, kernels = DRIVER.read_text().partition("// ROUTINES\n")
    source = [
        *(f"#define {name} {value}\n" for name, value in constants.items()),
        f"typedef {TYPES[options.stored_bits]} real;\n",
        f"typedef unsigned {'short' if program.table.itemsize == 2 else 'int'} entry;\n",
        declarations,
        _inlined(program, options) if inline else _table_driven(program, options, lanes),
        per_event_kernel(rambo(process.masses), 4 * len(process.pdg_ids) - 8),
        kernels,
    ]
    artefact = compile_cubin("".join(source), target)
    artefact = replace(artefact, files={**artefact.files, TABLE: program.table.tobytes()})
    workspace = 0 if inline else lanes * bytes_per_event
    return artefact.with_facts(
        flops_per_event=program.flops,
        bytes_per_event=artefact.facts["stack_bytes"] if inline else bytes_per_event,
        block=options.block,
        shared_bytes=workspace * in_shared,
        dynamic_shared_bytes=workspace * in_shared,
        scratch_bytes_per_block=workspace * (not in_shared),
    )
