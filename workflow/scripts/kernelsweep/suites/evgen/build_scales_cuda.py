"""Build the lockstep scales for a GPU."""

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.compile_cuda import compile_cubin
from kernelsweep.backends.targets import Target
from kernelsweep.suites.evgen.scales_vector import scales
from kernelsweep.suites.me.cuda_routine import per_event_kernel


def build(target: Target, kinds: list[int], alpha_s: float) -> Artefact:
    return compile_cubin(
        per_event_kernel(scales(tuple(kinds), alpha_s), 4 * (2 + len(kinds))), target
    )
