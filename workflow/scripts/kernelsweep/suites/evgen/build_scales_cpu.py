"""Build the lockstep scales for a CPU."""

from llvmlite import ir

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.targets import Target
from kernelsweep.suites.evgen.scales_vector import scales
from kernelsweep.suites.me.llvm_routine import define_per_event


def build(target: Target, kinds: list[int], alpha_s: float) -> Artefact:
    module = ir.Module()
    define_per_event(module, scales(tuple(kinds), alpha_s), 4 * (2 + len(kinds)), target.lanes(64))
    return compile_object([str(module)], ["scales"], target)
