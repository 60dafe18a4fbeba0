// Runs CUDA source on the CPU, to check its logic. It says nothing about speed, the memory model
// or races between blocks.
//
// Blocks run in turn. Each thread is a fiber that runs to its next barrier, in a freshly shuffled
// order, so that a missing __syncthreads gives a wrong answer.
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define DYNAMIC_SHARED(type, name) type* name = static_cast<type*>(emulator::dynamic_shared)

using std::copysign, std::sqrt;

struct Dim { unsigned x; };
static Dim threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
constexpr size_t kStackBytes = 128 * 1024;
static ucontext_t scheduler, fibers[1024];
static bool finished[1024];
static char stacks[1024][kStackBytes];
static std::function<void()> body;
static void* dynamic_shared;
static std::mt19937 chance(1);

static void start() {
  body();
  finished[threadIdx.x] = true;
}

// Returns false if some threads left while others waited at a barrier.
static bool run_block() {
  std::vector<unsigned> order(blockDim.x);
  std::iota(order.begin(), order.end(), 0);
  for (unsigned t : order) {
    getcontext(&fibers[t]);
    fibers[t].uc_stack = {stacks[t], 0, kStackBytes};
    fibers[t].uc_link = &scheduler;
    makecontext(&fibers[t], start, 0);
    finished[t] = false;
  }
  for (;;) {
    std::shuffle(order.begin(), order.end(), chance);
    for (unsigned t : order) {
      threadIdx.x = t;
      swapcontext(&scheduler, &fibers[t]);
    }
    if (unsigned done = std::count(finished, finished + blockDim.x, true)) return done == blockDim.x;
  }
}

template <class... A, size_t... I>
void call(void (*kernel)(A...), void** arguments, std::index_sequence<I...>) {
  kernel(*static_cast<A*>(arguments[I])...);
}

template <class... A>
const char* launch(void (*kernel)(A...), unsigned blocks, unsigned threads, int count,
                   void** arguments, const size_t* sizes) {
  const size_t expected[] = {sizeof(A)...};
  if (count != sizeof...(A) || !std::equal(sizes, sizes + count, expected))
    return "the arguments do not match the kernel's parameters";
  if (!blocks || !threads || threads > 1024) return "invalid launch configuration";
  gridDim.x = blocks, blockDim.x = threads;
  body = [&] { call(kernel, arguments, std::index_sequence_for<A...>{}); };
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
    if (!run_block()) return "threads disagree on a barrier";
  return nullptr;
}
}  // namespace emulator

static void __syncthreads() { swapcontext(&emulator::fibers[threadIdx.x], &emulator::scheduler); }

#define LAUNCHER(kernel)                                                               \
  extern "C" const char* launch_##kernel(unsigned blocks, unsigned threads, int count, \
                                         void** arguments, const size_t* sizes,        \
                                         void* shared) {                               \
    emulator::dynamic_shared = shared;                                                 \
    return emulator::launch(kernel, blocks, threads, count, arguments, sizes);         \
  }
