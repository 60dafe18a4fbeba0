// `fused`: one launch takes many steps of the network, across stages. tiles.py makes the plan.
//
// A thread holds 2^REGISTER_BITS keys, and takes a round's steps between its own registers. Between
// rounds the block swaps keys through shared memory. That needs one barrier and has no race: a
// thread writes only the places that it alone has read since the last barrier.

constexpr int KEYS = 1 << REGISTER_BITS;

// After its steps, a round complements the registers in `flipped`, or the others if the thread's
// and the block's number have an odd number of these bits set.
struct Round {
  unsigned window, steps, flipped, thread_bits, block_bits;
};
// As an argument it lies in constant memory. tiles.py has the same fields.
struct Pass {
  position mask;
  unsigned loads[KEYS], stores[KEYS];  // from a thread's first key to each, in runs of 2^COALESCED_BITS
  unsigned is_first, is_last, count;
  Round rounds[MOST_ROUNDS];
};

// Spread the low bits of `value` over the set bits of `mask`, a stretch of them at a time.
__device__ __forceinline__ position deposit(unsigned value, position mask) {
  position result = 0;
#pragma unroll 1
  for (position rest = value; rest;) {
    const position lowest = mask & -mask, stretch = mask & ~(mask + lowest);
    result |= rest * lowest & stretch;
    rest >>= __popcll(stretch), mask ^= stretch;
  }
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

extern "C" __global__ void __launch_bounds__(BLOCK, BLOCK <= 512 ? 1024 / BLOCK : 1)
tile_pass(key* keys, const Pass pass) {
  DYNAMIC_SHARED(key, tile);
  keys += deposit(blockIdx.x, ~pass.mask & ~0ull >> 1);
  key own[KEYS];
  int window = pass.rounds[0].window;
  key* first = keys + deposit(first_in_tile(window), pass.mask);
#pragma unroll
  for (int r = 0; r < KEYS; ++r) own[r] = first[(position)pass.loads[r] << COALESCED_BITS];
  if (pass.is_first) {
#pragma unroll
    for (key& k : own) k = encoded(k);
  }

#pragma unroll 1
  for (int i = 0; i < pass.count; ++i) {
    const Round round = pass.rounds[i];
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
    if (round.flipped | round.thread_bits | round.block_bits) {
      const bool is_odd = __popc((threadIdx.x & round.thread_bits) ^ (blockIdx.x & round.block_bits)) & 1;
      const unsigned flipped = is_odd ? ~round.flipped : round.flipped;
#pragma unroll
      for (int r = 0; r < KEYS; ++r)
        if (flipped >> r & 1) own[r] = ~own[r];
    }
  }

  if (pass.is_last) {
#pragma unroll
    for (key& k : own) k = decoded(k);
  }
  first = keys + deposit(first_in_tile(window), pass.mask);
#pragma unroll
  for (int r = 0; r < KEYS; ++r) first[(position)pass.stores[r] << COALESCED_BITS] = own[r];
}
