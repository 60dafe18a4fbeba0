"""Build the lockstep scales for a CPU."""

from llvmlite import ir

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.kernels.evgen.scales_vector import scales
from kernelsweep.kernels.me.codegen.llvm_routine import define_per_event
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target


def build(target: Target, kinds: list[int], alpha_s: float) -> Artefact:
    module = ir.Module()
    define_per_event(module, scales(tuple(kinds), alpha_s), 4 * (2 + len(kinds)), target.lanes(64))
    return compile_object([str(module)], ["scales"], target)
