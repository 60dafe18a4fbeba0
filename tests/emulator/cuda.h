// Runs CUDA source on the CPU, to check its logic. It says nothing about speed, the memory model
// or races between blocks.
//
// Blocks run in turn. Each thread is a fiber, and each warp runs to its next barrier, in a freshly
// shuffled order, so that a missing __syncthreads gives a wrong answer.
#undef _FORTIFY_SOURCE  // which refuses a longjmp to another stack
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static
#define DYNAMIC_SHARED(type, name) type* name = static_cast<type*>(emulator::dynamic_shared)

using std::copysign, std::max, std::min, std::sqrt;

struct alignas(16) uint4 { unsigned x, y, z, w; };
struct Dim { unsigned x; };
static Dim threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
constexpr size_t kStackBytes = 128 * 1024;
// Fibers change by longjmp and outlive their block, since each swapcontext is a system call.
static jmp_buf scheduler, fibers[1024];
enum State { UNBORN, WARP, BARRIER, FINISHED };
static State states[1024];
static char stacks[1024][kStackBytes];
static void (*body)();
static void* dynamic_shared;

static void shuffle(unsigned* items, unsigned count, unsigned first) {
  static unsigned short seed[3] = {1};
  for (unsigned i = 0; i < count; ++i) {
    unsigned other = nrand48(seed) % (i + 1);
    items[i] = items[other], items[other] = first + i;
  }
}

static void wait_for(State state) {
  states[threadIdx.x] = state;
  if (!_setjmp(fibers[threadIdx.x])) _longjmp(scheduler, 1);
}

static void live() {
  for (;;) body(), wait_for(FINISHED);
}

static void resume(unsigned thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return;
  if (states[thread] != UNBORN) _longjmp(fibers[thread], 1);
  ucontext_t first;
  getcontext(&first);
  first.uc_stack = {stacks[thread], 0, kStackBytes};
  makecontext(&first, live, 0);
  setcontext(&first);
}

// Returns false if the threads of a warp or of the block disagree on where to wait.
static bool run_block() {
  unsigned warps[32] = {}, lanes[32] = {}, warp_count = (blockDim.x + 31) / 32;
  for (;;) {
    shuffle(warps, warp_count, 0);
    for (unsigned w = 0; w < warp_count; ++w) {
      unsigned count = min(32u, blockDim.x - 32 * warps[w]);
      do {
        shuffle(lanes, count, 32 * warps[w]);
        for (unsigned i = 0; i < count; ++i) resume(lanes[i]);
        for (unsigned i = 0; i < count; ++i)
          if (states[lanes[i]] != states[lanes[0]]) return false;
      } while (states[lanes[0]] == WARP);
    }
    if (unsigned done = std::count(states, states + blockDim.x, FINISHED)) return done == blockDim.x;
  }
}

template <class T>
T from_thread(T value, unsigned thread) {
  static T published[1024];
  published[threadIdx.x] = value;
  wait_for(WARP);
  value = published[thread];
  wait_for(WARP);
  return value;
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
  static void (*own_kernel)(A...);
  static void** own_arguments;
  own_kernel = kernel, own_arguments = arguments;
  body = [] { call(own_kernel, own_arguments, std::index_sequence_for<A...>{}); };
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
    if (!run_block()) return std::fill_n(states, 1024, UNBORN), "threads disagree on a barrier";
  return nullptr;
}
}  // namespace emulator

static void __syncthreads() { emulator::wait_for(emulator::BARRIER); }
static int __syncthreads_or(int value) {
  static int values[1024];
  values[threadIdx.x] = value;
  __syncthreads();
  value = std::any_of(values, values + blockDim.x, [](int v) { return v; });
  __syncthreads();
  return value;
}
template <class T> T __shfl_xor_sync(unsigned, T value, int mask) { return emulator::from_thread(value, threadIdx.x ^ mask); }
template <class T> T __shfl_up_sync(unsigned, T value, unsigned by) {
  return emulator::from_thread(value, threadIdx.x % 32 < by ? threadIdx.x : threadIdx.x - by);
}
template <class T> T __shfl_down_sync(unsigned, T value, unsigned by) {
  return emulator::from_thread(value, threadIdx.x % 32 + by > 31 ? threadIdx.x : threadIdx.x + by);
}
template <class T> T __shfl_sync(unsigned, T value, int lane) { return emulator::from_thread(value, (threadIdx.x & ~31) + lane); }
static void __threadfence() {}
static void __syncwarp() { emulator::wait_for(emulator::WARP); }
static unsigned __ballot_sync(unsigned, bool value) {
  static bool votes[1024];
  votes[threadIdx.x] = value;
  __syncwarp();
  unsigned ballot = 0;
  for (unsigned lane = 0; lane < 32; ++lane) ballot |= votes[(threadIdx.x & ~31) + lane] << lane;
  __syncwarp();
  return ballot;
}
static bool __all_sync(unsigned mask, bool value) { return __ballot_sync(mask, value) == ~0u; }
template <class T> T atomicAdd(T* at, T value) { return std::exchange(*at, *at + value); }
template <class T> T atomicMin(T* at, T value) { return std::exchange(*at, min(*at, value)); }
template <class T> T atomicMax(T* at, T value) { return std::exchange(*at, max(*at, value)); }
template <class T> T __ldg(const T* at) { return *at; }
static float __fdividef(float a, float b) { return a / b; }
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
static int __popc(unsigned x) { return __builtin_popcount(x); }
static int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }

#define LAUNCHER(kernel)                                                               \
  extern "C" const char* launch_##kernel(unsigned blocks, unsigned threads, int count, \
                                         void** arguments, const size_t* sizes,        \
                                         void* shared) {                               \
    emulator::dynamic_shared = shared;                                                 \
    return emulator::launch(kernel, blocks, threads, count, arguments, sizes);         \
  }
