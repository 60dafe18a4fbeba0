"""Build the smallest kernel whose launches can be counted."""

from kernelsweep.backends.compile_cuda import compile_cubin
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target


def build(target: Target) -> Artefact:
    return compile_cubin(
        'extern "C" __global__ void tally(long long* launches) { ++*launches; }', target
    )
