// `hybrid`: partition on the top digit until a bucket fits a block, then sort it in shared memory.
//
// A level handles every segment that is still too large: count_digits, place_buckets, scatter.
// Digits are taken from the range that a segment's keys can have, and a segment whose keys all
// share a digit is only queued again with its true range. So skewed keys cost levels, not failures.

constexpr int KEYS = TILE_KEYS / BLOCK;  // per thread
constexpr int FINE_BINS = TILE_KEYS / 2;
constexpr int LONGEST_BIN = 32;  // beyond this, ranking within a bin costs more than the network
enum Action { SCATTER, COPY_BACK, NOTHING };

struct Segment {
  position start, count, first_tile;
  position base, shift;  // digit = (code - base) >> shift
  position lowest, highest;
  unsigned in_scratch, action;
};
struct Bucket {
  position start;
  unsigned count, in_scratch;
};
struct Totals {
  position queued;  // segments << 32 | tiles: one atomic add gives both, in the same order
  position buckets, keys;
};
static_assert(sizeof(Segment) == 64 && sizeof(Bucket) == 16, "the host allocates these");

__device__ __forceinline__ int bit_length(position x) { return 64 - __clzll(x); }

// Queue keys whose codes lie in [base, base + range].
__device__ void queue(position start, position count, unsigned in_scratch, key base, key range,
                      Segment* segments, Bucket* buckets, Totals* totals) {
  if (count <= TILE_KEYS) {
    buckets[atomicAdd(&totals->buckets, 1ull)] = {start, (unsigned)count, in_scratch};
    return;
  }
  // Enough bits for buckets of half a tile. At least 4, so that skewed keys need few levels.
  const int wanted = bit_length((count - 1) / (TILE_KEYS / 2));
  const int bits = wanted < 4 ? 4 : (1ull << wanted) > DIGITS ? bit_length(DIGITS - 1) : wanted;
  const int shift = bit_length(range) > bits ? bit_length(range) - bits : 0;
  const position before = atomicAdd(&totals->queued, 1ull << 32 | (count + TILE_KEYS - 1) / TILE_KEYS);
  segments[before >> 32] = {start, count, before & 0xFFFFFFFF, base, (position)shift, ~0ull, 0, in_scratch, SCATTER};
  atomicAdd(&totals->keys, count);
}

extern "C" __global__ void begin(position count, Segment* segments, Bucket* buckets, Totals* totals) {
  if (threadIdx.x) return;
  *totals = {};
  queue(0, count, 0, 0, LAST, segments, buckets, totals);
}

extern "C" __global__ void clear(position* counts, Totals* totals) {
  for (int d = threadIdx.x; d < DIGITS; d += BLOCK) counts[(position)blockIdx.x * DIGITS + d] = 0;
  if (blockIdx.x == 0 && threadIdx.x == 0) *totals = {};
}

// Helpers for a whole block. Each may be called once in a kernel, by every thread.

// Replace shared counts by the sums of those before them. Ends with a barrier.
template <int COUNT, typename T>
__device__ __forceinline__ void exclusive_scan(T* counts) {
  __shared__ T warp_sums[32];
  constexpr int EACH = (COUNT + BLOCK - 1) / BLOCK;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = threadIdx.x * EACH;
  T own[EACH], sum = 0;
#pragma unroll
  for (int i = 0; i < EACH; ++i) sum += own[i] = first + i < COUNT ? counts[first + i] : 0;
  T through = sum;
  for (int distance = 1; distance < 32; distance *= 2) {
    const T earlier = __shfl_up_sync(~0u, through, distance);
    if (lane >= distance) through += earlier;
  }
  if (lane == 31) warp_sums[warp] = through;
  __syncthreads();
  T before = through - sum;
  for (int w = 0; w < warp; ++w) before += warp_sums[w];
#pragma unroll
  for (int i = 0; i < EACH; before += own[i++])
    if (first + i < COUNT) counts[first + i] = before;
  __syncthreads();
}

// A tile's codes in registers: thread t holds numbers t, t + BLOCK, ...
struct Tile {
  key codes[KEYS];
  int count;

  __device__ __forceinline__ Tile(const key* source, int count) : count(count) {
#pragma unroll
    for (int i = 0; i < KEYS; ++i) codes[i] = has(i) ? encoded(source[i * BLOCK + threadIdx.x]) : 0;
  }
  __device__ __forceinline__ bool has(int i) const { return i * BLOCK + (int)threadIdx.x < count; }

  // Holds a barrier.
  __device__ __forceinline__ void range(key& lowest, key& highest) const {
    __shared__ key lows[32], highs[32];
    lowest = LAST, highest = 0;
#pragma unroll
    for (int i = 0; i < KEYS; ++i)
      if (has(i)) lowest = min(lowest, codes[i]), highest = max(highest, codes[i]);
    for (int distance = 16; distance; distance /= 2) {
      lowest = min(lowest, __shfl_xor_sync(~0u, lowest, distance));
      highest = max(highest, __shfl_xor_sync(~0u, highest, distance));
    }
    if (threadIdx.x % 32 == 0) lows[threadIdx.x / 32] = lowest, highs[threadIdx.x / 32] = highest;
    __syncthreads();
    for (int w = 0; w < BLOCK / 32; ++w) lowest = min(lowest, lows[w]), highest = max(highest, highs[w]);
  }

  // Count each digit, and rank each key among those of its digit. A thread's keys that share its
  // first digit take one atomic add together, or sorted and skewed keys would queue on one counter.
  __device__ __forceinline__ void rank(key base, int shift, unsigned* counts, unsigned (&ranks)[KEYS]) const {
    if (!has(0)) return;
    const key common = (codes[0] - base) >> shift;
    unsigned sharing = 0;
#pragma unroll
    for (int i = 0; i < KEYS; ++i) sharing += has(i) && (codes[i] - base) >> shift == common;
    unsigned next = atomicAdd(&counts[common], sharing);
#pragma unroll
    for (int i = 0; i < KEYS; ++i) {
      const key digit = (codes[i] - base) >> shift;
      if (has(i)) ranks[i] = digit == common ? next++ : atomicAdd(&counts[digit], 1u);
    }
  }

  __device__ __forceinline__ void place(key base, int shift, const unsigned* starts,
                                        const unsigned (&ranks)[KEYS], key* staged) const {
#pragma unroll
    for (int i = 0; i < KEYS; ++i)
      if (has(i)) staged[starts[(codes[i] - base) >> shift] + ranks[i]] = codes[i];
  }
};

struct TileOfSegment {
  unsigned segment = 0;
  position start;
  int count;

  __device__ __forceinline__ TileOfSegment(const Segment* segments, unsigned end) {
    while (end - segment > 1) {
      const unsigned middle = (segment + end) / 2;
      if (segments[middle].first_tile <= blockIdx.x) segment = middle;
      else end = middle;
    }
    const position offset = (blockIdx.x - segments[segment].first_tile) * TILE_KEYS;
    start = segments[segment].start + offset;
    count = min(segments[segment].count - offset, (position)TILE_KEYS);
  }
};

#define BLOCK_KERNEL extern "C" __global__ void __launch_bounds__(BLOCK, BLOCK <= 512 ? 1024 / BLOCK : 1)

BLOCK_KERNEL count_digits(key* keys, key* scratch, Segment* segments, unsigned segment_count, position* counts) {
  __shared__ unsigned own_counts[DIGITS];
  const TileOfSegment where(segments, segment_count);
  Segment& segment = segments[where.segment];
  const Tile tile((segment.in_scratch ? scratch : keys) + where.start, where.count);
  for (int d = threadIdx.x; d < DIGITS; d += BLOCK) own_counts[d] = 0;
  key lowest, highest;
  tile.range(lowest, highest);
  unsigned unused[KEYS];
  tile.rank(segment.base, segment.shift, own_counts, unused);
  __syncthreads();
  for (int d = threadIdx.x; d < DIGITS; d += BLOCK)
    if (own_counts[d]) atomicAdd(&counts[(position)where.segment * DIGITS + d], (position)own_counts[d]);
  if (threadIdx.x == 0) {
    atomicMin(&segment.lowest, (position)lowest);
    atomicMax(&segment.highest, (position)highest);
  }
}

// Turn each segment's counts into the places where its buckets start, and queue the buckets.
BLOCK_KERNEL place_buckets(Segment* segments, position* counts, Segment* next, Bucket* buckets, Totals* totals) {
  __shared__ position starts[DIGITS];
  Segment& s = segments[blockIdx.x];
  position* own_counts = counts + (position)blockIdx.x * DIGITS;
  if ((s.lowest - s.base) >> s.shift == (s.highest - s.base) >> s.shift) {
    if (threadIdx.x) return;
    const bool finished = s.lowest == s.highest;
    s.action = finished && s.in_scratch ? COPY_BACK : NOTHING;
    if (!finished) queue(s.start, s.count, s.in_scratch, s.lowest, s.highest - s.lowest, next, buckets, totals);
    return;
  }
  for (int d = threadIdx.x; d < DIGITS; d += BLOCK) starts[d] = own_counts[d];
  __syncthreads();
  exclusive_scan<DIGITS>(starts);
  for (int d = threadIdx.x; d < DIGITS; d += BLOCK) {
    if (own_counts[d]) {
      const position base = s.base + ((position)d << s.shift);
      const position low = max(base, s.lowest), high = base + min((1ull << s.shift) - 1, s.highest - base);
      queue(s.start + starts[d], own_counts[d], !s.in_scratch, low, high - low, next, buckets, totals);
    }
    own_counts[d] = s.start + starts[d];
  }
}

BLOCK_KERNEL scatter(key* keys, key* scratch, Segment* segments, unsigned segment_count, position* cursors) {
  DYNAMIC_SHARED(key, staged);
  __shared__ unsigned starts[DIGITS];
  __shared__ position offsets[DIGITS];  // from a place in `staged` to one in the destination
  const TileOfSegment where(segments, segment_count);
  const Segment segment = segments[where.segment];
  if (segment.action != SCATTER) {
    for (int i = threadIdx.x; segment.action == COPY_BACK && i < where.count; i += BLOCK)
      keys[where.start + i] = decoded(segment.lowest);
    return;
  }
  const Tile tile((segment.in_scratch ? scratch : keys) + where.start, where.count);
  const key base = segment.base;
  const int shift = segment.shift;
  for (int d = threadIdx.x; d < DIGITS; d += BLOCK) starts[d] = 0;
  __syncthreads();
  unsigned ranks[KEYS];
  tile.rank(base, shift, starts, ranks);
  __syncthreads();
  exclusive_scan<DIGITS>(starts);
  // Sorted by digit in shared memory first, so that neighbouring threads write neighbouring keys.
  tile.place(base, shift, starts, ranks, staged);
  for (int d = threadIdx.x; d < DIGITS; d += BLOCK) {
    const position count = (d + 1 < DIGITS ? starts[d + 1] : where.count) - starts[d];
    if (count) offsets[d] = atomicAdd(&cursors[(position)where.segment * DIGITS + d], count) - starts[d];
  }
  __syncthreads();
  key* destination = segment.in_scratch ? keys : scratch;
  for (int i = threadIdx.x; i < where.count; i += BLOCK)
    destination[offsets[(staged[i] - base) >> shift] + i] = decoded(staged[i]);
}

// The network with ascending comparisons only, so that keys past the end can be left out.
__device__ __forceinline__ void sort_staged(key* staged, int count) {
  for (int run = 2; run < 2 * count; run *= 2) {
    for (int distance = run / 2; distance; distance /= 2) {
      for (int pair = threadIdx.x; pair < TILE_KEYS / 2; pair += BLOCK) {
        const int low = 2 * pair - (pair & (distance - 1));
        const int high = distance == run / 2 ? low ^ (run - 1) : low + distance;
        if (high < count) order(staged[low], staged[high]);
      }
      __syncthreads();
    }
  }
}

// One more, finer digit leaves a key or two in each bin, and a key then counts those below it.
BLOCK_KERNEL sort_buckets(key* keys, key* scratch, const Bucket* buckets) {
  DYNAMIC_SHARED(key, staged);
  unsigned* starts = reinterpret_cast<unsigned*>(staged + TILE_KEYS);
  const Bucket bucket = buckets[blockIdx.x];
  const int count = bucket.count;
  const Tile tile((bucket.in_scratch ? scratch : keys) + bucket.start, count);
  for (int bin = threadIdx.x; bin < FINE_BINS; bin += BLOCK) starts[bin] = 0;
  key lowest, highest;
  tile.range(lowest, highest);
  const int shift = max(0, bit_length(highest - lowest) - bit_length(FINE_BINS - 1));
  unsigned ranks[KEYS];
  tile.rank(lowest, shift, starts, ranks);
  bool crowded = false;
#pragma unroll
  for (int i = 0; i < KEYS; ++i) crowded |= tile.has(i) && ranks[i] >= LONGEST_BIN;
  crowded = __syncthreads_or(crowded);
  exclusive_scan<FINE_BINS>(starts);
  tile.place(lowest, shift, starts, ranks, staged);
  __syncthreads();
  if (crowded && shift) sort_staged(staged, count);

  for (int i = threadIdx.x; i < count; i += BLOCK) {
    const key code = staged[i];
    int place = i;
    if (!crowded && shift) {
      const int bin = (code - lowest) >> shift, end = bin + 1 < FINE_BINS ? starts[bin + 1] : count;
      place = starts[bin];
      for (int j = place; j < end; ++j) place += staged[j] < code || (staged[j] == code && j < i);
    }
    keys[bucket.start + place] = decoded(code);
  }
}
