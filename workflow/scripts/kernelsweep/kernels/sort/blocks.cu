// What the threads of a warp or a block work out together. Every thread must make each call.

#define INLINE __device__ __forceinline__
#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define RESIDENT(threads) (threads < 128 ? 8 : 1024 / threads)  // blocks at once, which leaves a thread 64 registers
constexpr unsigned WHOLE_WARP = ~0u;

INLINE int bit_length(position x) { return 64 - __clzll(x); }

template <typename T>
INLINE T warp_max(T value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 4) return __reduce_max_sync(WHOLE_WARP, value);
#endif
  FOR_EACH(bit, 5) value = max(value, __shfl_xor_sync(WHOLE_WARP, value, 1 << bit));
  return value;
}

INLINE key warp_min(key value) { return ~warp_max<key>(~value); }

template <typename T>
INLINE T warp_sum_through(T value) {
  FOR_EACH(bit, 5) {
    const T earlier = __shfl_up_sync(WHOLE_WARP, value, 1 << bit);
    if (threadIdx.x % 32 >= 1 << bit) value += earlier;
  }
  return value;
}

template <typename T>
INLINE T warp_sum(T value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 4) return __reduce_add_sync(WHOLE_WARP, value);
#endif
  return __shfl_sync(WHOLE_WARP, warp_sum_through(value), 31);
}

// The sum of the values of the threads before this one. Holds a barrier, and needs one before its next call.
template <typename T>
INLINE T sum_before(T value) {
  __shared__ T sums[32];
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const T through = warp_sum_through(value);
  if (lane == 31) sums[warp] = through;
  __syncthreads();
  return through - value + warp_sum<T>(lane < warp ? sums[lane] : 0);
}

// Widen each thread's bounds to those of the block. As to barriers, like sum_before.
INLINE void share_bounds(key& lowest, key& highest) {
  __shared__ key lows[32], highs[32];
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, other = lane < blockDim.x / 32 ? lane : 0;
  lowest = warp_min(lowest), highest = warp_max(highest);
  if (lane == 0) lows[warp] = lowest, highs[warp] = highest;
  __syncthreads();
  lowest = warp_min(lows[other]), highest = warp_max(highs[other]);
}

// The compiler then computes anew what it would keep in a register, of which there are too few.
template <typename T>
INLINE T opaque(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) asm volatile("" : "+r"(value));
  else asm volatile("" : "+l"(value));
#endif
  return value;
}

// For a pointer that was itself loaded, and so could point into shared memory.
template <typename T>
INLINE T* in_device_memory(T* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

// Maps the codes from `base` to `base + range` evenly onto fewer than `digits` numbers, in order.
struct Scale {
  key base, stretch;
  unsigned multiplier;

  Scale() = default;
  INLINE Scale(key base, key range, unsigned digits) : base(base) {
    const int bits = bit_length(range | 1);
    stretch = key(1) << (KEY_BITS - bits);
    // The last factor covers the rounding of floats.
    const float fitting = __fdividef(digits * 0x1p32f, fraction(base + range)) * (1 - 0x1p-20f);
    multiplier = range < digits ? 1u << bits : unsigned(fitting);
  }
  INLINE unsigned fraction(key code) const { return (code - base) * stretch >> (KEY_BITS - 32); }
  INLINE unsigned operator()(key code) const { return __umulhi(fraction(code), multiplier); }
};

// Count a thread's digits, and rank each among those of its value. The thread has number i if has(i).
// Lanes that add to one counter take turns. So where many do, as with sorted keys, a thread adds
// once for all that equal its first. COUNT is odd, so those ranks still fall in different banks.
template <int COUNT, typename Has>
INLINE void rank_digits(const unsigned (&digits)[COUNT], Has has, unsigned* counts, unsigned (&ranks)[COUNT]) {
  const unsigned first = digits[0];
  const bool like_next = first == __shfl_xor_sync(WHOLE_WARP, first, 1);
  if (__popc(__ballot_sync(WHOLE_WARP, like_next)) < 10) {
    FOR_EACH(i, COUNT) if (has(i)) ranks[i] = atomicAdd(&counts[digits[i]], 1u);
    return;
  }
  unsigned sharing = 0;
  FOR_EACH(i, COUNT) sharing += has(i) && digits[i] == first;
  unsigned next = has(0) ? atomicAdd(&counts[first], sharing) : 0;
  FOR_EACH(i, COUNT) if (has(i)) ranks[i] = digits[i] == first ? next++ : atomicAdd(&counts[digits[i]], 1u);
}
