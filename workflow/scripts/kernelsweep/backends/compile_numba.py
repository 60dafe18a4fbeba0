"""A numba function as LLVM IR, ready to be compiled for any instruction set."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import config

# numba would otherwise vectorise for the CPU that compiles, whatever the target.
config.LOOP_VECTORIZE = config.SLP_VECTORIZE = 0

# For functions that the entry point calls. They never raise, as no Python is there to catch it.
helper = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def external(name: str, signature: Any) -> Any:
    """A function of another IR module, which `compile_object` links in."""
    llvm.add_symbol(name, 1)  # numba links a copy of its own too, which is never run
    return numba.types.ExternalFunction(name, signature)


def numba_ir(function: Callable[..., None], *argument_types: Any) -> str:
    """IR in which the function has its own name and C's calling convention."""
    compiled = numba.cfunc(numba.void(*argument_types), error_model="numpy")(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = function.__name__
    return str(module)
