// The end of `hybrid`: a block sorts a bucket in shared memory.
//
// One more, fine digit leaves a few keys in each bin. As many rounds of exchanges between neighbours
// as the fullest bin has keys finish the sort. A bin that is too crowded for that mostly holds copies
// of a few values, and a warp sorts it by counting those. Failing that, the block sorts by merging.

// For the exchanges, a lane holds ROW neighbouring keys. A warp's first and last lane only repeat
// keys of other warps, so that a bin at the edge is whole.
constexpr int MOST_ROUNDS = ROW + 1, WARP_KEYS = 30 * ROW;
constexpr int SPARED_ROUNDS = 4;  // few warps hold the fullest bin, and those find out by a check
// A warp may spend on counting as much as four or five passes over a full bucket, in keys read. Each pass also has two reductions.
constexpr int COUNTING_BUDGET = 40960, COST_OF_A_PASS = 512;
constexpr int BUCKET_EACH = (BUCKET_KEYS + BUCKET_BLOCK - 1) / BUCKET_BLOCK, BINS = BINS_EACH * BUCKET_BLOCK;
static_assert(BUCKET_KEYS == BUCKET_BLOCK / 32 * WARP_KEYS && ROW % 2 && BINS_EACH % 2, "odd, for the banks");

struct Bucket {
  position start;
  unsigned count, in_scratch;
};
static_assert(sizeof(Bucket) == 16, "the host allocates these");

INLINE void exchange_pairs(key (&row)[ROW], int first) {
  FOR_EACH(i, ROW / 2) order(row[first + 2 * i], row[first + 2 * i + 1]);
}

// Two rounds. With an odd ROW, a round between lanes would start at another place in every other
// lane, so both rounds are taken within each lane, and then the edges are exchanged.
INLINE void exchange_in_warp(key (&row)[ROW]) {
  exchange_pairs(row, 0);
  exchange_pairs(row, 1);
  const key before = __shfl_up_sync(WHOLE_WARP, row[ROW - 1], 1), after = __shfl_down_sync(WHOLE_WARP, row[0], 1);
  if (threadIdx.x % 32 > 0) row[0] = max(row[0], before);
  if (threadIdx.x % 32 < 31) row[ROW - 1] = min(row[ROW - 1], after);
}

INLINE bool is_in_order(const key (&row)[ROW]) {
  const key after = __shfl_down_sync(WHOLE_WARP, row[0], 1);
  bool ordered = threadIdx.x % 32 == 31 || row[ROW - 1] <= after;
  FOR_EACH(i, ROW - 1) ordered &= row[i] <= row[i + 1];
  return __all_sync(WHOLE_WARP, ordered);
}

// Each thread sorts a row, and then makes one row of each merge (Green, McColl and Bader, 2012).
INLINE void merge_sort(key* staged, int count) {
  const int own = threadIdx.x * ROW;
  key row[ROW];
  FOR_EACH(i, ROW) row[i] = own + i < count ? staged[own + i] : LAST;
#pragma unroll 1
  for (int round = 0; round < ROW; round += 2) exchange_pairs(row, 0), exchange_pairs(row, 1);
  for (int rows = 1;; rows *= 2) {
    FOR_EACH(i, ROW) staged[own + i] = row[i];
    __syncthreads();
    if (rows * ROW >= count) return;
    const int start = (threadIdx.x & -(2 * rows)) * ROW, middle = start + rows * ROW, end = middle + rows * ROW;
    int a = max(start, own - rows * ROW), above = min(own, middle);
    while (a < above) {
      const int probe = (a + above) / 2;
      if (staged[probe] <= staged[middle + own - 1 - probe]) a = probe + 1;
      else above = probe;
    }
    int b = middle + own - a;
    key left = a < middle ? staged[a] : LAST, right = b < end ? staged[b] : LAST;
    FOR_EACH(i, ROW) {
      const bool is_left = left <= right;
      row[i] = is_left ? left : right;
      const int at = is_left ? ++a : ++b;
      const key next = at < (is_left ? middle : end) ? staged[at] : LAST;
      left = is_left ? next : left, right = is_left ? right : next;
    }
    __syncthreads();
  }
}

// A warp sorts a bin with one pass for each of its values. If those are too many, it leaves the bin as it is.
INLINE bool sort_by_counting(key* bin, int size, int& budget) {
  const int lane = threadIdx.x % 32;
  // In a bin of few values, many neighbours are equal, in any order. Small bins give a poor sample, but cost little to try.
  const key* pair = bin + lane * (size - 1) / 32;
  if (8 * __popc(__ballot_sync(WHOLE_WARP, pair[0] == pair[1])) < min(size - MOST_ROUNDS, 64)) return false;
  key floor = 0, own_value = 0;  // lane v keeps the v-th lowest value, and where its copies end
  int values = 0, own_end = 0;
  for (int end = 0; end < size; ++values) {
    if (values == 32 || (budget -= size + COST_OF_A_PASS) < 0) return false;
    key least = LAST;
    int copies = 0;
#pragma unroll 4
    for (int i = lane; i < size; i += 32) {
      const key above = bin[i] - floor;  // the values already counted wrap round to the top
      copies = above < least ? 1 : copies + (above == least);
      least = min(least, above);
    }
    const key next = warp_min(least);
    end += warp_sum(least == next ? copies : 0);
    if (lane == values) own_value = floor + next, own_end = end;
    floor += next + 1;
  }
  __syncwarp();
  for (int v = 0, start = 0; v < values; ++v) {
    const key value = __shfl_sync(WHOLE_WARP, own_value, v);
    const int end = __shfl_sync(WHOLE_WARP, own_end, v);
    for (int i = start + lane; i < end; i += 32) bin[i] = value;
    start = end;
  }
  return true;
}

// Returns whether the calling warp sorted all of its share. `bins` holds their starts, and is overwritten.
INLINE bool count_crowded_bins(key* staged, int count, unsigned* bins) {
  __shared__ unsigned crowded_bins;
  const int own = threadIdx.x * BINS_EACH;
  unsigned starts[BINS_EACH + 1], crowded = 0;
  FOR_EACH(i, BINS_EACH + 1) starts[i] = own + i < BINS ? bins[own + i] : count;
  FOR_EACH(i, BINS_EACH) crowded += starts[i + 1] - starts[i] > MOST_ROUNDS;
  unsigned listed = sum_before(crowded);
  FOR_EACH(i, BINS_EACH)
    if (const unsigned size = starts[i + 1] - starts[i]; size > MOST_ROUNDS) bins[listed++] = starts[i] << 16 | size;
  if (threadIdx.x == BUCKET_BLOCK - 1) crowded_bins = listed;
  __syncthreads();
  int budget = COUNTING_BUDGET;
  for (unsigned i = threadIdx.x / 32; i < crowded_bins; i += BUCKET_BLOCK / 32)
    if (!sort_by_counting(staged + (bins[i] >> 16), bins[i] & 0xFFFF, budget)) return false;
  return true;
}

// Sort the bins that are not crowded, in about `rounds` rounds, and write out the bucket.
INLINE void finish(key* staged, int count, int rounds, key* destination) {
  const int lane = threadIdx.x % 32, first = threadIdx.x / 32 * WARP_KEYS;
  if (rounds > 1) {
    const int own = first + (lane - 1) * ROW;
    key row[ROW];
    FOR_EACH(i, ROW) row[i] = staged[min(own, count) + i];
    __syncthreads();
    if (first >= count) return;
#pragma unroll 1
    for (int round = 0; round < rounds - SPARED_ROUNDS; round += 2) exchange_in_warp(row);
    while (!is_in_order(row)) exchange_in_warp(row);
    if (lane > 0 && lane < 31) FOR_EACH(i, ROW) staged[own + i] = row[i];
    __syncwarp();
  }
  const int end = min(count - first, WARP_KEYS) - lane;
  key *own_destination = opaque(destination + first + lane), sorted[BUCKET_EACH];
  FOR_EACH(i, BUCKET_EACH) if (32 * i + lane < WARP_KEYS) sorted[i] = opaque(decoded(staged[first + lane + 32 * i]));
  FOR_EACH(i, BUCKET_EACH) if (32 * i < end) in_device_memory(own_destination)[32 * i] = sorted[i];
}

__device__ __noinline__ void finish_crowded(key* staged, int count, unsigned* bins, key* destination) {
  bool is_wrong = false;  // often each bin holds copies of one key
  for (int i = threadIdx.x; i < count; i += BUCKET_BLOCK) is_wrong |= staged[i - 1] > staged[i];
  int rounds = 0;
  if (__syncthreads_or(is_wrong)) {
    if (!__syncthreads_or(!count_crowded_bins(staged, count, bins))) rounds = SPARED_ROUNDS;
    else merge_sort(staged, count);
  }
  finish(staged, count, rounds, destination);
}

template <bool IS_ENCODED>
INLINE void sort_bucket(const key* source, int count, key* destination) {
  DYNAMIC_SHARED(key, memory);
  __shared__ unsigned fullest;
  key* staged = memory + 32;  // the lowest codes go before it
  unsigned* bins = reinterpret_cast<unsigned*>(staged + BUCKET_BLOCK * ROW);
  const int thread = threadIdx.x, lane = thread % 32;

  // Places past the end repeat the last key, which costs less than a branch around each.
  key codes[BUCKET_EACH], lowest = LAST, highest = 0;
  FOR_EACH(i, BUCKET_EACH) codes[i] = source[min(thread + i * BUCKET_BLOCK, count - 1)];
  // A bin counts in its top half, so that an atomic add returns both the rank and the bin.
  FOR_EACH(i, BINS_EACH) bins[thread + i * BUCKET_BLOCK] = thread + i * BUCKET_BLOCK;
  if (thread < 32) bins[BINS + thread] = BINS + thread;  // for the repeated keys
  if (thread == 0) fullest = 0;
  FOR_EACH(i, BUCKET_EACH) {
    if (!IS_ENCODED) codes[i] = encoded(codes[i]);
    lowest = min(lowest, codes[i]), highest = max(highest, codes[i]);
  }
  share_bounds(lowest, highest);
  if (lowest == highest) {
    for (int i = thread; i < count; i += BUCKET_BLOCK) destination[i] = decoded(lowest);
    return;
  }

  const Scale bin_of(lowest, highest - lowest, BINS);
  unsigned ranks[BUCKET_EACH];
  FOR_EACH(i, BUCKET_EACH)
    ranks[i] = atomicAdd(&bins[i * BUCKET_BLOCK < count - thread ? bin_of(codes[i]) : BINS + lane], 1u << 16);
  __syncthreads();
  unsigned sizes[BINS_EACH], sum = 0, largest = 0;
  FOR_EACH(i, BINS_EACH) sum += sizes[i] = bins[thread * BINS_EACH + i] >> 16, largest = max(largest, sizes[i]);
  largest = warp_max(largest);
  if (lane == 0) atomicMax(&fullest, largest);
  sum = sum_before(sum);
  FOR_EACH(i, BINS_EACH) bins[thread * BINS_EACH + i] = sum, sum += sizes[i];
  __syncthreads();
  FOR_EACH(i, BUCKET_EACH) ranks[i] = bins[ranks[i] & 0xFFFF] + (ranks[i] >> 16);
  const int left = opaque(count - thread);
  FOR_EACH(i, BUCKET_EACH) if (i * BUCKET_BLOCK < left) staged[ranks[i]] = codes[i];
  if (thread < 32) memory[thread] = 0;
  if (thread < ROW) staged[count + thread] = LAST;
  __syncthreads();

  const int rounds = highest - lowest < BINS ? 0 : fullest;
  if (rounds > MOST_ROUNDS) finish_crowded(staged, count, bins, destination);
  else finish(staged, count, rounds, destination);
}

#define BUCKET_KERNEL extern "C" __global__ void __launch_bounds__(BUCKET_BLOCK, RESIDENT(BUCKET_BLOCK))

BUCKET_KERNEL sort_few(const key* source, int count, key* keys) { sort_bucket<false>(source, count, keys); }

BUCKET_KERNEL sort_buckets(key* keys, const key* scratch, const Bucket* __restrict__ buckets) {
  const Bucket bucket = buckets[blockIdx.x];
  sort_bucket<true>((bucket.in_scratch ? scratch : keys) + bucket.start, bucket.count, keys + bucket.start);
}
