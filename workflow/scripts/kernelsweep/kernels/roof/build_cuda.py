"""Build the kernels that reach a GPU's peak."""

from kernelsweep.backends.compile_cuda import compile_cubin, defined
from kernelsweep.kernels.roof import CHAINS
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

_SOURCE = """
template <typename T>
__device__ void peak(T* values, int steps) {
  const T factor = values[0];
  T chains[CHAINS], sum = 0;
  for (int i = 0; i < CHAINS; ++i) chains[i] = factor + i;
#pragma unroll 16
  for (int step = 0; step < steps; ++step)
    for (T& chain : chains) chain = chain * factor + factor;
  for (T chain : chains) sum += chain;
  if (sum < 0) values[1] = sum;  // never, but the compiler cannot know
}
extern "C" __global__ void peak4(float* values, int steps, long long) { peak(values, steps); }
extern "C" __global__ void peak8(double* values, int steps, long long) { peak(values, steps); }
"""


def build(target: Target) -> Artefact:
    return compile_cubin(defined(CHAINS=CHAINS) + _SOURCE, target)
