// The kernels of the `me` suite. emit_cuda.py adds the constants, the types and the routines.

#define ROUTINE __device__ __forceinline__ void

struct Event {
  const double* __restrict__ momenta;
  const double* __restrict__ parameters;
  double alpha_s;
};

// ROUTINES

#define MATRIX_ELEMENT                                                                     \
  extern "C" __global__ void __launch_bounds__(BLOCK) matrix_element(                      \
      const double* __restrict__ momenta, const double* __restrict__ alpha_s,              \
      const double* __restrict__ parameters, double* __restrict__ results,                 \
      long long alpha_s_stride, long long events, const entry* __restrict__ table, real* scratch)
#define EVENT(e) Event{momenta + (e) * 4 * PARTICLES, parameters, alpha_s[(e) * alpha_s_stride]}

__device__ __forceinline__ long long thread_number() {
  return (long long)blockIdx.x * blockDim.x + threadIdx.x;
}

#if INLINE
// One thread per event, with every current in its own registers, or spilled.
MATRIX_ELEMENT {
  for (long long e = thread_number(); e < events; e += gridDim.x * BLOCK) all_calls(EVENT(e), results[e]);
}

#else
// A block walks the schedule for LANES events, and thread t works on event t % LANES. The calls of
// a step are independent, so the threads share them out and meet at a barrier. The workspace is
// laid out as [slot][lane].
struct Run {
  int routine, start, calls, first_thread, ends_step;
};
__device__ const Run runs[] = {RUNS};

#define CASE(number, routine, width)                                    \
  case number:                                                          \
    _Pragma("unroll 1") for (; call < run.calls; call += BLOCK / LANES) \
      routine(event, w, table + run.start + call * width);              \
    break;

MATRIX_ELEMENT {
#if IN_SHARED_MEMORY
  DYNAMIC_SHARED(real, workspace);
#else
  real* workspace = scratch + (long long)blockIdx.x * SLOTS * LANES;
#endif
  const int lane = threadIdx.x % LANES;
  real* w = workspace + lane;

  for (long long first = (long long)blockIdx.x * LANES; first < events; first += gridDim.x * LANES) {
    // Lanes past the end repeat the last event, so that every thread reaches every barrier.
    const long long e = first + lane < events ? first + lane : events - 1;
    const Event event = EVENT(e);
#pragma unroll 1
    for (const Run run : runs) {
      int call = (threadIdx.x + BLOCK - run.first_thread) % BLOCK / LANES;
      switch (run.routine) { CASES }
      if (run.ends_step) __syncthreads();
    }
    if (threadIdx.x < LANES && first + lane < events) results[e] = w[RESULT * LANES];
    __syncthreads();  // the next events' first step may write to that slot
  }
}
#endif

// SplitMix64 (Steele, Lea and Flood, 2014), whose nth number needs none of those before it.
extern "C" __global__ void random_numbers(double* random, unsigned long long seed, long long count) {
  const long long n = thread_number();
  unsigned long long z = seed + (n + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ z >> 27) * 0x94D049BB133111EBull;
  if (n < count) random[n] = ((z ^ z >> 31) >> 11) * 0x1p-53;
}
