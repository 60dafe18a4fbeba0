// The kernels of the `me` suite. cuda_source.py adds the constants, the types and the routines.

#define ROUTINE __device__ __forceinline__ void

// What a launch computes. kernel_cuda.py has the same fields.
struct Batch {
  double parameters[PARAMETERS];
  double alpha_s;  // unless there is one for each event
  long long has_couplings, count;
};

struct Event {
  const double* __restrict__ momenta;
  const double (&parameters)[PARAMETERS];
  double alpha_s;
};

struct alignas(2 * sizeof(real)) Pair {
  real x, y;
};

// One thread's view of the workspace. warps.py explains the layout.
struct Workspace {
  real* own;  // its event's first pair
  unsigned events;

  __device__ __forceinline__ Pair& pair(unsigned entry, int row) const {
    return reinterpret_cast<Pair*>(own + entry * events)[row * (ROW_BYTES / sizeof(Pair))];
  }
  __device__ __forceinline__ real& number(unsigned entry) const { return own[(entry & ~1) * events + (entry & 1)]; }
};

// ROUTINES

#define MATRIX_ELEMENT                                                                                 \
  extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1) matrix_element(                        \
      const double* __restrict__ momenta, const double* __restrict__ couplings, const Batch batch,     \
      double* __restrict__ results, unsigned long long* first_refused, const uint4* __restrict__ table, \
      const Shape shape, real* scratch)
#define EVENT(e) \
  Event{momenta + (e) * 4 * PARTICLES, batch.parameters, batch.has_couplings ? couplings[e] : batch.alpha_s}

struct Shape {
  unsigned events, steps, chunks, rows, result;  // `chunks` of the table for each warp
};

__device__ __forceinline__ long long thread_number() {
  return (long long)blockIdx.x * blockDim.x + threadIdx.x;
}

ROUTINE finish(const Event& event, long long e, double value, double* results, unsigned long long* first_refused) {
  results[e] = value;
  const double largest = 0x1.fffffffffffffp1023;
  if (!(value >= 0 && value <= largest && event.alpha_s >= 0 && event.alpha_s <= largest))
    atomicMin(first_refused, (unsigned long long)e);
}

#if INLINE
// One thread per event, with every current in its own registers, or spilled.
MATRIX_ELEMENT {
  for (long long e = thread_number(); e < batch.count; e += gridDim.x * blockDim.x) {
    const Event event = EVENT(e);
    double value;
    all_calls(event, value);
    finish(event, e, value, results, first_refused);
  }
}

#else
// The start of the next task is loaded first, so that it arrives while this one computes.
#define CASE(number, routine, chunks)                                        \
  case number:                                                               \
    next = task[chunks * calls];                                             \
    if (!(first.x & IS_IDLE)) routine(event, workspace, first, task, calls); \
    task += chunks * calls;                                                  \
    break;

// Each warp walks its own list of tasks. Those of a step are independent, and a barrier ends it.
MATRIX_ELEMENT {
#if IN_SHARED_MEMORY
  DYNAMIC_SHARED(real, rows);
#else
  real* rows = scratch + (long long)blockIdx.x * shape.rows * (ROW_BYTES / sizeof(real));
#endif
  const unsigned lane = threadIdx.x % shape.events, calls = 32 / shape.events;
  const Workspace workspace{rows + 2 * lane, shape.events};
  const uint4* tasks = table + threadIdx.x / 32 * shape.chunks * calls + threadIdx.x % 32 / shape.events;

  for (long long start = (long long)blockIdx.x * shape.events; start < batch.count; start += gridDim.x * shape.events) {
    // Lanes past the end repeat the last event, so that every thread reaches every barrier.
    const long long e = min(start + lane, batch.count - 1);
    const Event event = EVENT(e);
    const uint4* task = tasks;
    uint4 next = *task;
#pragma unroll 1
    for (unsigned step = 0; step < shape.steps;) {
      const uint4 first = next;
      switch ((first.x & 0xFFFF) / 4) {
        CASES
        default: next = *(task += calls);
      }
      if (first.x & ENDS_STEP) ++step, __syncthreads();
    }
    if (threadIdx.x < shape.events && start + lane < batch.count)
      finish(event, e, workspace.number(shape.result), results, first_refused);
    __syncthreads();  // the next events' first step may write to that place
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
