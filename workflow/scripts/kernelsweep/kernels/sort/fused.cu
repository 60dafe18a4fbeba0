// `fused`: one launch takes many steps of the network, across stages. tiles.py makes the plan.
//
// A thread holds 2^REGISTER_BITS keys, and takes a round's steps between its own registers. Between
// rounds the block swaps keys through shared memory. That needs one barrier and has no race: a
// thread writes only the places that it alone has read since the last barrier.

constexpr int KEYS = 1 << REGISTER_BITS;

struct Round {
  position window, steps, flip_bits;
};

// Spread the low bits of `value` over the set bits of `mask`.
__device__ __forceinline__ position deposit(position value, position mask) {
  position result = 0;
  for (; value; value >>= 1, mask &= mask - 1)
    if (value & 1) result |= mask & -mask;
  return result;
}

// The place in the tile of this thread's first key: its number, with a gap for the window.
__device__ __forceinline__ unsigned first_in_tile(int window) {
  return (threadIdx.x >> window << (window + REGISTER_BITS)) | (threadIdx.x & ((1 << window) - 1));
}

// One spare place after each row keeps a warp's accesses in different banks, in every window.
__device__ __forceinline__ unsigned padded(unsigned i) { return i + (i >> REGISTER_BITS); }

template <bool STORE>
__device__ __forceinline__ void with_shared(key (&own)[KEYS], key* tile, int window) {
  key* first = tile + padded(first_in_tile(window));
#pragma unroll
  for (int w = 0; w <= TILE_BITS - REGISTER_BITS; ++w) {  // unrolled, so that offsets are constants
    if (w != window) continue;
#pragma unroll
    for (int r = 0; r < KEYS; ++r) {
      if (STORE) first[padded(r << w)] = own[r];
      else own[r] = first[padded(r << w)];
    }
  }
}

template <bool STORE>
__device__ __forceinline__ void with_device(key (&own)[KEYS], key* tile, position mask, int window) {
  key* at = tile + deposit(first_in_tile(window), mask);
  const position window_bits = deposit((position)(KEYS - 1) << window, mask);
  position offset = 0;
#pragma unroll
  for (int r = 0; r < KEYS; ++r, offset = (offset - window_bits) & window_bits) {
    if (STORE) at[offset] = own[r];
    else own[r] = at[offset];
  }
}

__device__ __forceinline__ void flip(key (&own)[KEYS], position start, position mask, const Round& round) {
  const int window = round.window;
  const position first = start | deposit(first_in_tile(window), mask);
  unsigned flips = __popcll(first & round.flip_bits) & 1 ? ~0u : 0;  // a bit for each register
  const unsigned registers_with_bit[] = {0xAAAAAAAA, 0xCCCCCCCC, 0xF0F0F0F0, 0xFF00FF00, 0xFFFF0000};
  position window_bits = deposit((position)(KEYS - 1) << window, mask);
#pragma unroll
  for (int bit = 0; bit < REGISTER_BITS; ++bit, window_bits &= window_bits - 1)
    if (window_bits & -window_bits & round.flip_bits) flips ^= registers_with_bit[bit];
#pragma unroll
  for (int r = 0; r < KEYS; ++r) own[r] ^= -key(flips >> r & 1);
}

extern "C" __global__ void __launch_bounds__(BLOCK, BLOCK <= 512 ? 1024 / BLOCK : 1)
tile_pass(key* keys, position mask, const Round* __restrict__ rounds, int count, int is_first, int is_last) {
  DYNAMIC_SHARED(key, tile);
  const position start = deposit(blockIdx.x, ~mask);
  key own[KEYS];
  int window = rounds[0].window;
  with_device<false>(own, keys + start, mask, window);
  if (is_first) {
#pragma unroll
    for (key& k : own) k = encoded(k);
  }

#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const Round round = rounds[i];
    if (round.window != window) {
      with_shared<true>(own, tile, window);
      __syncthreads();
      with_shared<false>(own, tile, window = round.window);
    }
#pragma unroll
    for (int bit = KEYS / 2; bit; bit /= 2) {
      if (!(round.steps & bit)) continue;
#pragma unroll
      for (int r = 0; r < KEYS; ++r)
        if (!(r & bit)) order(own[r], own[r | bit]);
    }
    if (round.flip_bits) flip(own, start, mask, round);
  }

  if (is_last) {
#pragma unroll
    for (key& k : own) k = decoded(k);
  }
  with_device<true>(own, keys + start, mask, window);
}
