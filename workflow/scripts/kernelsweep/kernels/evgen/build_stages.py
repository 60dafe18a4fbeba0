"""Build the stages that run on the CPU, one event at a time, whatever the backend."""

from numba import float64, int64

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.compile_numba import array_at, numba_ir
from kernelsweep.kernels.evgen.densities import densities
from kernelsweep.kernels.evgen.layout import BINS
from kernelsweep.kernels.evgen.phase_space import phase_space
from kernelsweep.kernels.evgen.scales_scalar import reweight, scales
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target


def accumulate(bins_at: int, weights_at: int, count: int, dimensions: int, sums_at: int) -> None:
    """Add each point's squared weight to its bin in every dimension."""
    bins, weights = (
        array_at(bins_at, (count, dimensions), int64),
        array_at(weights_at, count, float64),
    )
    sums = array_at(sums_at, (dimensions, BINS), float64)
    for point in range(count):
        for d in range(dimensions):
            sums[d, bins[point, d]] += weights[point] ** 2


def build(target: Target) -> Artefact:
    stages = (phase_space, densities, scales, reweight, accumulate)
    arguments = {stage.__name__: stage.__code__.co_argcount for stage in stages}
    sources = [numba_ir(stage, *[int64] * arguments[stage.__name__]) for stage in stages]
    artefact = compile_object(sources, list(arguments), target)
    return artefact.with_facts(arguments=arguments)
