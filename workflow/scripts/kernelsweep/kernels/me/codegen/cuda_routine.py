"""A routine as CUDA source."""

from collections.abc import Callable, Iterable

from kernelsweep.kernels.me.algebra import LEAVES, Routine

TYPES = {32: "float", 64: "double"}
_EXPRESSIONS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "neg": "-{}",
    "sign": "copysign(T(1), {})",
    "where_less": "{} < {} ? {} : {}",
    "parameter": "event.parameters[{}]",
    "alpha_s": "event.alpha_s",
    **{name: f"{name}({{}})" for name in ("sqrt", "log", "sin", "cos")},
}


def body(
    routine: Routine, bits: int, operand: Callable[[str, int, int], str], results: Iterable[str]
) -> str:
    """`operand` spells a component of an operand, and `results` the places to assign."""
    lines = [f"typedef {TYPES[bits]} T;"]
    for position, (kind, *arguments) in enumerate(routine.operations):
        if kind in ("load", "input"):
            expression = operand(kind, *arguments)
        elif kind == "const":
            expression = repr(float(arguments[0]))
        else:
            expression = _EXPRESSIONS[kind].format(
                *(a if kind in LEAVES else f"t{a}" for a in arguments)
            )
        lines.append(f"const T t{position} = {expression};")
    lines += [
        f"{place} = t{result};" for place, result in zip(results, routine.results, strict=True)
    ]
    return "{\n  " + "\n  ".join(lines) + "\n}\n"


def per_event_kernel(routine: Routine, inputs: int) -> str:
    """A thread for each row of inputs, which writes a row of results."""
    outputs = len(routine.results)
    return (
        f'extern "C" __global__ void {routine.name}(const double* in, double* out, long long events) {{\n'
        "const long long e = (long long)blockIdx.x * blockDim.x + threadIdx.x;\nif (e < events) "
        + body(
            routine,
            64,
            lambda *leaf: f"in[e * {inputs} + {leaf[2]}]",
            (f"out[e * {outputs} + {i}]" for i in range(outputs)),
        )
        + "}\n"
    )
