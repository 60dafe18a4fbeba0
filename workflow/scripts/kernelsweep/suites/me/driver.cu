// Walks the schedule for LANES events per block. emit_cuda.py puts the constants and routines above.
//
// Thread t works on event t % LANES. The calls of a step are independent, so the block's threads
// share them out and meet at a barrier. The workspace is laid out as [slot][lane].

struct Run {
  int routine, start, calls, first_thread, ends_step;
};
__device__ const Run runs[] = {RUNS};

#define CASE(number, routine, width)                                \
  case number:                                                      \
    _Pragma("unroll 1") for (; call < run.calls; call += BLOCK / LANES) \
      routine(w, table + run.start + call * width);                 \
    break;

extern "C" __global__ void __launch_bounds__(BLOCK)
matrix_element(const double* __restrict__ momenta, const double* __restrict__ alpha_s,
               long long alpha_s_stride, double top_width, double* __restrict__ results,
               long long events, const entry* __restrict__ table, double* scratch) {
#if IN_SHARED_MEMORY
  __shared__ double workspace[SLOTS * LANES];
#else
  double* workspace = scratch + (long long)blockIdx.x * SLOTS * LANES;
#endif
  const int lane = threadIdx.x % LANES, worker = threadIdx.x / LANES;
  double* w = workspace + lane;

  for (long long first = (long long)blockIdx.x * LANES; first < events; first += gridDim.x * LANES) {
    // Lanes past the end repeat the last event, so every thread reaches every barrier.
    const long long event = first + lane < events ? first + lane : events - 1;
    for (int i = worker; i < 4 * PARTICLES; i += BLOCK / LANES)
      w[i * LANES] = momenta[event * 4 * PARTICLES + i];
    if (worker == 0) {
      w[4 * PARTICLES * LANES] = alpha_s[event * alpha_s_stride];
      w[(4 * PARTICLES + 1) * LANES] = top_width;
    }
    __syncthreads();

#pragma unroll 1
    for (const Run run : runs) {
      int call = (threadIdx.x + BLOCK - run.first_thread) % BLOCK / LANES;
      switch (run.routine) { CASES }
      if (run.ends_step) __syncthreads();
    }
    // The next events' input goes to other slots, and a barrier follows it.
    if (worker == 0 && first + lane < events) results[event] = w[RESULT * LANES];
  }
}
