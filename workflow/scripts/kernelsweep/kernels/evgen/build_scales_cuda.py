"""Build the lockstep scales for a GPU."""

from kernelsweep.backends.compile_cuda import compile_cubin
from kernelsweep.kernels.evgen.scales_vector import scales
from kernelsweep.kernels.me.codegen.cuda_routine import per_event_kernel
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target


def build(target: Target, kinds: list[int], alpha_s: float) -> Artefact:
    return compile_cubin(
        per_event_kernel(scales(tuple(kinds), alpha_s), 4 * (2 + len(kinds))), target
    )
