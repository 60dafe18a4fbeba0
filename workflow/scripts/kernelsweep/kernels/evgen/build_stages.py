"""Build the stages that run on the CPU, one event at a time, whatever the backend."""

from numba import int64

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import numba_ir
from kernelsweep.kernels.evgen.densities import densities
from kernelsweep.kernels.evgen.mixture import accumulate
from kernelsweep.kernels.evgen.phase_space import phase_space
from kernelsweep.kernels.evgen.scales_scalar import reweight, scales
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target


def build(target: Target) -> Artefact:
    stages = (phase_space, densities, scales, reweight, accumulate)
    arguments = {stage.__name__: stage.__code__.co_argcount for stage in stages}
    sources = [numba_ir(stage, *[int64] * arguments[stage.__name__]) for stage in stages]
    artefact = compile_object(sources, list(arguments), target, vectorise=True)
    return artefact.with_facts(arguments=arguments)
