"""A numba function as LLVM IR, ready to be compiled for any instruction set."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import cgutils, config
from numba.extending import intrinsic

# numba would otherwise vectorise for the CPU that compiles, whatever the target.
config.LOOP_VECTORIZE = config.SLP_VECTORIZE = 0

# For functions that the entry point calls. They never raise, as no Python is there to catch it.
_BARE: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
helper = numba.njit(**_BARE)
# For those that pass arrays on: left as calls, they would need numba's runtime to count references.
inlined = numba.njit(forceinline=True, **_BARE)


@intrinsic
def _pointer_to(_context: Any, address: Any, kind: Any) -> Any:
    result = numba.types.CPointer(kind.instance_type)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(address, kind), generate


@helper
def array_at(address: int, count: int, kind: Any) -> Any:
    return numba.carray(_pointer_to(address, kind), count)


@intrinsic
def copy_bytes(_context: Any, destination: Any, source: Any, count: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        to, start = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memmove(builder, to, start, arguments[2], 1)

    return numba.void(numba.int64, numba.int64, numba.int64), generate


def external(name: str, signature: Any) -> Any:
    """A function of another IR module, which `compile_object` links in."""
    llvm.add_symbol(name, 1)  # numba links a copy of its own too, which is never run
    return numba.types.ExternalFunction(name, signature)


# The C library's. They are not given to `external`, which would replace them in this process.
allocate = numba.types.ExternalFunction("malloc", numba.intp(numba.intp))
free = numba.types.ExternalFunction("free", numba.void(numba.intp))


def numba_ir(function: Callable[..., None], *argument_types: Any) -> str:
    """IR in which the function has its own name and C's calling convention."""
    compiled = numba.cfunc(numba.void(*argument_types), error_model="numpy")(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = function.__name__
    return str(module)
