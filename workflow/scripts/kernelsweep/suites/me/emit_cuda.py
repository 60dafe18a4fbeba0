"""Build the matrix element for a GPU: the threads of a block share a few events' currents."""

from pathlib import Path

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.compile_cuda import compile_cubin
from kernelsweep.backends.targets import Target
from kernelsweep.suites.me.algebra import Routine
from kernelsweep.suites.me.kernel_cuda import TABLE
from kernelsweep.suites.me.process import parse_process
from kernelsweep.suites.me.schedule import Program, generate

DRIVER = Path(__file__).with_name("driver.cu")
BLOCK = 128
WARP = 32
HELICITIES_PER_BATCH = 16
SHARED_BYTES = 48 * 1024  # what every GPU gives a block without being asked for more
_EXPRESSIONS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "neg": "-{}",
    "sqrt": "sqrt({})",
    "sign": "copysign(1.0, {})",
}


def _function(routine: Routine, number: int) -> str:
    lines = [f"ROUTINE {routine.name}_{number}(double* w, const entry* __restrict__ row) {{"]
    for position, (kind, *arguments) in enumerate(routine.operations):
        if kind == "load":
            expression = f"w[(row[{arguments[0] + 1}] + {arguments[1]}) * LANES]"
        elif kind == "const":
            expression = repr(float(arguments[0]))
        else:
            expression = _EXPRESSIONS[kind].format(*(f"t{i}" for i in arguments))
        lines.append(f"  const double t{position} = {expression};")
    lines += [
        f"  w[(row[0] + {i}) * LANES] = t{result};" for i, result in enumerate(routine.results)
    ]
    return "\n".join([*lines, "}"])


def _runs(program: Program, lanes: int) -> list[str]:
    numbers = {routine: number for number, routine in enumerate(program.routines)}
    rows = []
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
            rows.append("{" + ", ".join(map(str, fields)) + "}")
            first_thread = (first_thread + -(-run.calls * lanes // WARP) * WARP) % BLOCK
    return rows


def build(target: Target, process: str) -> Artefact:
    parsed = parse_process(process)
    program = generate(parsed, HELICITIES_PER_BATCH, odd_sizes=True)
    fitting = SHARED_BYTES // (8 * program.slots)
    # Without room in shared memory, four events fill each 32-byte sector of global memory.
    lanes = min(WARP, 1 << (fitting.bit_length() - 1)) if fitting else 4
    cases = [
        f"CASE({number}, {routine.name}_{number}, {routine.operands + 1})"
        for number, routine in enumerate(program.routines)
    ]
    definitions = {
        "BLOCK": BLOCK,
        "LANES": lanes,
        "SLOTS": program.slots,
        "IN_SHARED_MEMORY": int(fitting > 0),
        "PARTICLES": len(parsed.pdg_ids),
        "RESULT": program.result,
        "ROUTINE": "__device__ __forceinline__ void",
        "RUNS": ", ".join(_runs(program, lanes)),
        "CASES": " ".join(cases),
    }
    source = [f"#define {name} {value}" for name, value in definitions.items()]
    source.append(f"typedef unsigned {'short' if program.table.itemsize == 2 else 'int'} entry;")
    source += [_function(routine, number) for number, routine in enumerate(program.routines)]
    artefact = compile_cubin("\n".join([*source, DRIVER.read_text()]), target)
    artefact.files[TABLE] = program.table.tobytes()
    scratch = 0 if fitting else lanes * program.slots
    artefact.facts |= program.facts | {"lanes": lanes, "block": BLOCK, "scratch_per_block": scratch}
    return artefact
