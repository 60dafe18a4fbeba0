// `hybrid`: partition by value until a bucket fits a block, which then sorts it (buckets.cu).
//
// A level handles every segment that is still too large: count_digits, place_parts, scatter. No
// level keeps the order of equal digits, so atomic adds can rank the keys. A segment's digits divide
// the range that its keys can have, and those of the first level follow a sample. So skewed keys
// cost levels, not failures. What outlasts two levels is often mostly one value, so from then on a
// segment's middle key has a digit to itself. Between the first level and the buckets, the arrays hold codes.

constexpr int TILE_KEYS = BLOCK * KEYS, DIGITS_EACH = (DIGITS + BLOCK - 1) / BLOCK;
constexpr int WANTED_KEYS = BUCKET_KEYS * 92 / 100;  // in a bucket, with room for chance
constexpr unsigned FEWEST_DIGITS = 8;
constexpr int CELL_BITS = 9, CELLS = 1 << CELL_BITS, SAMPLES_EACH = 16;
constexpr int PIVOT_DIGITS = 2;  // the pivot's, and one more since it cuts another in two
enum Action : unsigned { SCATTER, FILL_IN, NOTHING };

struct Segment {
  position start, count;
  position lowest, highest;  // of its codes, once they are counted
  unsigned first_tile, first_counter, digits, in_scratch, action;
  Scale scale;
  position pivot;  // as a key it would leave padding, and the struct would be stored byte by byte
};
struct Tile {
  const key* source;
  unsigned count, segment;
};
struct Totals {
  position queued;  // segments << 32 | tiles: one atomic add gives both, in the same order
  position counters, buckets, keys, finished_blocks;
};
// The first level's digits. Where the sample is uneven, its range is cut into cells, and each gets
// as many digits as its share of the sample. Empty cells get some too, or one digit would hold a
// wide gap and the thin tails on both sides of it, as with floats around zero.
struct Sample {
  key lowest, highest;
  unsigned is_uneven, cells[CELLS];  // the first digit << 16 | their number
};
static_assert((DIGITS & DIGITS - 1) == 0, "halved in a search");
static_assert(sizeof(Segment) <= 88 && sizeof(Tile) == 16 && sizeof(Sample) <= 4096, "the host allocates these");

enum Level { FIRST, FIRST_UNEVEN, SECOND, LATER };

template <Level LEVEL>
struct Digit {
  Scale scale;
  key lowest, highest, pivot;
  const unsigned* cells;

  INLINE Digit(const Scale& scale, key pivot, const Sample* sample) : scale(scale), pivot(pivot) {
    if (LEVEL < SECOND) lowest = sample->lowest, highest = sample->highest;
    if constexpr (LEVEL == FIRST_UNEVEN) {
      __shared__ unsigned copy[CELLS];
      for (int cell = threadIdx.x; cell < CELLS; cell += BLOCK) copy[cell] = sample->cells[cell];
      cells = copy;  // to be read after a barrier
    }
  }
  INLINE static key code(key stored) { return LEVEL < SECOND ? encoded(stored) : stored; }
  INLINE unsigned operator()(key code) const {
    if (LEVEL < SECOND) code = min(max(code, lowest), highest);
    if (LEVEL == LATER) return scale(code) + (code >= pivot) + (code > pivot);
    if (LEVEL != FIRST_UNEVEN) return scale(code);
    const unsigned fraction = scale.fraction(code), cell = cells[fraction >> (32 - CELL_BITS)];
    return (cell >> 16) + __umulhi(fraction << CELL_BITS, cell & 0xFFFF);
  }
  // The highest code from `low` to `high` whose digit is at most this. That of `low` must be.
  INLINE key last_with(unsigned digit, key low, key high) const {
    while (low < high) {
      const key middle = high - (high - low) / 2;
      if ((*this)(middle) <= digit) low = middle;
      else high = middle - 1;
    }
    return low;
  }
};

// Tiles after a segment's first start on a cache line.
INLINE unsigned tiles_of(position start, position count) { return (start % 32 + count + TILE_KEYS - 1) / TILE_KEYS; }

// Queue keys whose codes lie from `low` to `high`. Uneven ones get more digits than their number needs.
template <Level LEVEL>
INLINE void queue(position start, position count, unsigned in_scratch, key low, key high, unsigned fewest_digits,
                  Segment* segments, Totals* totals) {
  unsigned digits = min(max(count / WANTED_KEYS + 2, (position)fewest_digits), (position)DIGITS);
  constexpr unsigned for_pivot = LEVEL < SECOND ? 0 : PIVOT_DIGITS;
  if (high - low < digits - for_pivot) digits = high - low + 1 + for_pivot;  // one for each value
  const position before = atomicAdd(&totals->queued, 1ull << 32 | tiles_of(start, count));
  const unsigned first_counter = atomicAdd(&totals->counters, (position)digits);
  segments[before >> 32] = {start,  count,      low == high ? low : LAST,       low == high ? high : 0,
                            (unsigned)before,   first_counter, digits, in_scratch, low == high ? FILL_IN : SCATTER,
                            Scale(low, high - low, digits - for_pivot)};
  atomicAdd(&totals->keys, count);
}

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK)
#define TILE_KERNEL extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT(BLOCK))

KERNEL begin(const key* source, position count, Sample* sample, Segment* segments, position* counters) {
  __shared__ unsigned weights[CELLS];
  constexpr int SAMPLES = BLOCK * SAMPLES_EACH, CELLS_EACH = (CELLS + BLOCK - 1) / BLOCK;
  key codes[SAMPLES_EACH], lowest = LAST, highest = 0;
  FOR_EACH(i, SAMPLES_EACH) {  // spread by the golden ratio, which follows no period of the keys
    const position fraction = (threadIdx.x * SAMPLES_EACH + i) * 0x9E3779B97F4A7C15ull;
    codes[i] = source[__umul64hi(fraction, count)];
  }
  for (int cell = threadIdx.x; cell < CELLS; cell += BLOCK) weights[cell] = 0;
  for (int digit = threadIdx.x; digit < DIGITS; digit += BLOCK) counters[digit] = 0;
  FOR_EACH(i, SAMPLES_EACH) codes[i] = encoded(codes[i]), lowest = min(lowest, codes[i]), highest = max(highest, codes[i]);
  share_bounds(lowest, highest);
  // Cells start at round numbers, as the density of floats jumps there.
  const key base = lowest & LAST << max(0, bit_length(highest - lowest) - CELL_BITS + 1);
  const Scale by_cells(base, highest - base, CELLS);
  FOR_EACH(i, SAMPLES_EACH) atomicAdd(&weights[by_cells.fraction(codes[i]) >> (32 - CELL_BITS)], 1u);
  __syncthreads();

  const position wanted = count / WANTED_KEYS + 2;
  const unsigned spanned = 1 + (by_cells.fraction(highest) >> (32 - CELL_BITS));
  // Of two levels, each takes about half of the work: fewer digits give longer runs to write.
  const unsigned needed = wanted <= DIGITS ? wanted : 0.9f * sqrtf(wanted);
  const unsigned even_digits = min(max(needed, FEWEST_DIGITS), (unsigned)DIGITS);
  const unsigned uneven_digits = min(max(needed + needed / 2, (unsigned)UNEVEN_DIGITS), (unsigned)DIGITS);
  const unsigned spare_digits = min(DIGITS - uneven_digits, CELLS / 4u);  // if all cells were empty
  unsigned own[CELLS_EACH], sum = 0;  // shares of the digits, in parts of SAMPLES
  bool is_uneven = false;
  FOR_EACH(i, CELLS_EACH) {
    const int cell = threadIdx.x * CELLS_EACH + i;
    const unsigned weight = cell < CELLS ? weights[cell] : 0;
    sum += own[i] = weight ? weight * uneven_digits : cell < spanned ? spare_digits * SAMPLES / CELLS : 0;
    is_uneven |= weight > 2 * SAMPLES / spanned + 12;
  }
  sum = sum_before(sum);
  FOR_EACH(i, CELLS_EACH) {
    const unsigned cell = threadIdx.x * CELLS_EACH + i, first = sum / SAMPLES;
    if (cell < CELLS) sample->cells[cell] = first << 16 | ((sum += own[i]) / SAMPLES - first);
  }
  is_uneven = __syncthreads_or(is_uneven);
  if (threadIdx.x) return;
  sample->lowest = lowest, sample->highest = highest, sample->is_uneven = is_uneven;
  segments[0] = {0, count, LAST, 0, 0, 0, is_uneven ? uneven_digits + spare_digits : even_digits, 0, SCATTER,
                 is_uneven ? by_cells : Scale(lowest, highest - lowest, even_digits)};
}

// A block takes `span` tiles in a row, and lists them for `scatter`.
template <Level LEVEL>
INLINE void count_tiles(const key* keys, const key* scratch, Segment* segments, unsigned segment_count, unsigned tile_count,
                        unsigned span, const Sample* sample, Tile* tiles, position* counters, unsigned* own_counts) {
  unsigned tile = blockIdx.x * span, number = 0;
  const unsigned end = min(tile + span, tile_count);
  for (unsigned above = segment_count; above - number > 1;) {
    const unsigned middle = (number + above) / 2;
    if (segments[middle].first_tile <= tile) number = middle;
    else above = middle;
  }
  for (; tile < end; ++number) {
    Segment& segment = segments[number];
    const position start = segment.start, stop = start + segment.count;
    const unsigned first_tile = segment.first_tile, last = min(end, first_tile + tiles_of(start, segment.count));
    const bool is_counted = segment.action == SCATTER;
    const key* array = segment.in_scratch ? scratch : keys;
    const Digit<LEVEL> digit(segment.scale, LEVEL == LATER ? array[(start + stop) / 2] : 0, sample);
    if (LEVEL == LATER && tile == first_tile && threadIdx.x == 0) segment.pivot = digit.pivot;
    key lowest = LAST, highest = 0;
    for (int d = threadIdx.x; d < DIGITS; d += BLOCK) own_counts[d] = 0;
    __syncthreads();
    for (; tile < last; ++tile) {
      const position aligned = start - start % 32 + position(tile - first_tile) * TILE_KEYS, from = max(start, aligned);
      const int count = min(stop, aligned + TILE_KEYS) - from;
      if (threadIdx.x == 0) tiles[tile] = {array + from, (unsigned)count, number};
      if (!is_counted) continue;
      const auto tally = [&](key stored) {
        const key code = digit.code(stored);
        lowest = min(lowest, code), highest = max(highest, code);
        atomicAdd(&own_counts[digit(code)], 1u);
      };
      const key* own = array + from + threadIdx.x;
      if (count == TILE_KEYS) {
        key stored[KEYS];
        FOR_EACH(i, KEYS) stored[i] = own[i * BLOCK];
        FOR_EACH(i, KEYS) tally(stored[i]);
      } else {
#pragma unroll 4
        for (int i = 0; i < count - (int)threadIdx.x; i += BLOCK) tally(own[i]);
      }
    }
    share_bounds(lowest, highest);
    for (int d = threadIdx.x; d < DIGITS; d += BLOCK)
      if (own_counts[d]) atomicAdd(&counters[segment.first_counter + d], (position)own_counts[d]);
    if (threadIdx.x == 0) atomicMin(&segment.lowest, (position)lowest), atomicMax(&segment.highest, (position)highest);
  }
}

#define AT_ITS_LEVEL(function, ...)                                \
  if (depth == 1) function<SECOND>(__VA_ARGS__);                   \
  else if (depth) function<LATER>(__VA_ARGS__);                    \
  else if (sample->is_uneven) function<FIRST_UNEVEN>(__VA_ARGS__); \
  else function<FIRST>(__VA_ARGS__)

TILE_KERNEL count_digits(const key* keys, const key* scratch, Segment* segments, unsigned segment_count, unsigned tile_count,
                         unsigned span, unsigned waiting_buckets, int depth, const Sample* sample, Tile* tiles,
                         position* counters, Totals* totals) {
  __shared__ unsigned own_counts[DIGITS];
  if (blockIdx.x == 0 && threadIdx.x == 0) *totals = {0, 0, waiting_buckets};
  AT_ITS_LEVEL(count_tiles, keys, scratch, segments, segment_count, tile_count, span, sample, tiles, counters, own_counts);
}

// Pack neighbouring parts into buckets as long as they fit, since a small one costs as much as a full one.
// One thread must go from each bucket to the next, so all first find where a bucket from their part would end.
INLINE void list_buckets(const Segment& s, const position* starts, Bucket* buckets, Totals* totals) {
  __shared__ unsigned steps[DIGITS];  // whether a bucket starts here << 16 | the part after it
  __shared__ unsigned first_parts[DIGITS], count;
  __shared__ position listed;
  for (unsigned d = threadIdx.x; d < s.digits; d += BLOCK) {
    unsigned end = d;
    for (unsigned stride = DIGITS; stride; stride /= 2)
      if (end + stride <= s.digits && starts[end + stride] - starts[d] <= BUCKET_KEYS) end += stride;
    steps[d] = (starts[end] > starts[d]) << 16 | max(end, d + 1);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned number = 0;
    for (unsigned d = 0, step; d < s.digits; d = step & 0xFFFF) step = steps[d], first_parts[number] = d, number += step >> 16;
    count = number, listed = atomicAdd(&totals->buckets, (position)number);
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += BLOCK) {
    const unsigned d = first_parts[i];
    buckets[listed + i] = {starts[d], unsigned(starts[steps[d] & 0xFFFF] - starts[d]), !s.in_scratch};
  }
}

// Turn a segment's counts into the places where its parts start, and queue the parts.
template <Level LEVEL>
INLINE void place(Segment& stored, const Sample* sample, position* counters, Segment* next, Totals* totals, position* starts) {
  const Segment s = stored;
  const Digit<LEVEL> digit(s.scale, s.pivot, sample);
  __syncthreads();
  const key lowest = s.lowest, highest = s.highest;
  if (lowest == highest || (LEVEL >= SECOND && s.scale(lowest) == s.scale(highest))) {
    if (threadIdx.x) return;
    stored.action = lowest == highest ? FILL_IN : NOTHING;
    if (lowest != highest) queue<LEVEL>(s.start, s.count, s.in_scratch, lowest, highest, UNEVEN_DIGITS, next, totals);
    return;
  }
  position counts[DIGITS_EACH], sum = 0;
  FOR_EACH(i, DIGITS_EACH) {
    const unsigned d = threadIdx.x * DIGITS_EACH + i;
    sum += counts[i] = d < s.digits ? counters[s.first_counter + d] : 0;
  }
  position start = s.start + sum_before(sum);
  FOR_EACH(i, DIGITS_EACH) {
    const unsigned d = threadIdx.x * DIGITS_EACH + i;
    if (d >= s.digits) break;
    if (counts[i] > BUCKET_KEYS) {
      const key low = digit(lowest) == d ? lowest : digit.last_with(d - 1, lowest, highest) + 1;
      const key high = digit.last_with(d, low, highest);
      // A part of several cells is a thin tail, with most of its keys at one end.
      const bool is_tail = LEVEL == FIRST_UNEVEN && high - low > (LAST >> (CELL_BITS - 1)) / s.scale.stretch;
      queue<LEVEL>(start, counts[i], !s.in_scratch, low, high, is_tail ? DIGITS : LEVEL == FIRST ? FEWEST_DIGITS : UNEVEN_DIGITS, next, totals);
    }
    counters[s.first_counter + d] = starts[d] = start;
    start += counts[i];
  }
  if (threadIdx.x == 0) starts[s.digits] = s.start + s.count;
}

// The last block to finish writes the totals to the host's memory. A copy would hold up the stream.
KERNEL place_parts(Segment* segments, int depth, const Sample* sample, position* counters, Segment* next, Bucket* buckets,
                   Totals* totals, Totals* on_host) {
  __shared__ position starts[DIGITS + 1];
  Segment& segment = segments[blockIdx.x];
  AT_ITS_LEVEL(place, segment, sample, counters, next, totals, starts);
  __syncthreads();
  if (const Segment s = segment; s.action == SCATTER) list_buckets(s, starts, buckets, totals);
  if (threadIdx.x) return;
  __threadfence();
  if (atomicAdd(&totals->finished_blocks, 1ull) + 1 < gridDim.x) return;
  __threadfence();
  const volatile Totals& all = *totals;
  *on_host = {all.queued, all.counters, all.buckets, all.keys, 0};
}

template <Level LEVEL, bool IS_FULL>
INLINE void scatter_tile(const Tile& tile, const Segment* __restrict__ segments, const Sample* sample, position* cursors,
                         key* keys, key* scratch, unsigned* starts, key** targets) {
  DYNAMIC_SHARED(key, staged);
  const int thread = threadIdx.x, left = tile.count - thread;
  const auto has = [&](int i) { return IS_FULL || i * BLOCK < left; };
  key codes[KEYS];
  FOR_EACH(i, KEYS) codes[i] = has(i) ? __ldg(tile.source + thread + i * BLOCK) : 0;
  const Segment& segment = segments[tile.segment];
  if (segment.action != SCATTER) {
    const key value = decoded(segment.lowest), *array = segment.in_scratch ? scratch : keys;
    key* own = keys + (LEVEL < SECOND ? (position)blockIdx.x * TILE_KEYS : tile.source - array) + thread;
    FOR_EACH(i, KEYS) if (segment.action == FILL_IN && has(i)) own[i * BLOCK] = value;
    return;
  }
  const Digit<LEVEL> digit(segment.scale, segment.pivot, sample);
  key* destination = segment.in_scratch ? keys : scratch;
  cursors += segment.first_counter;
  for (int d = thread; d < DIGITS; d += BLOCK) starts[d] = 0;
  __syncthreads();

  unsigned digits[KEYS], ranks[KEYS];
  FOR_EACH(i, KEYS) digits[i] = digit(codes[i] = digit.code(codes[i]));
  rank_digits(digits, has, starts, ranks);
  __syncthreads();
  unsigned counts[DIGITS_EACH], sum = 0;
  position places[DIGITS_EACH];
  FOR_EACH(i, DIGITS_EACH) {
    const int d = thread * DIGITS_EACH + i;
    sum += counts[i] = d < DIGITS ? starts[d] : 0;
    if (counts[i]) places[i] = atomicAdd(&cursors[d], (position)counts[i]);  // read once the keys are staged
  }
  const unsigned before = sum = sum_before(sum);
  FOR_EACH(i, DIGITS_EACH) if (counts[i]) starts[thread * DIGITS_EACH + i] = sum, sum += counts[i];
  __syncthreads();
  // Sorted by digit in shared memory first, so that neighbouring threads write neighbouring keys.
  FOR_EACH(i, KEYS) if (has(i)) ranks[i] += starts[digit(opaque(codes[i]))];
  FOR_EACH(i, KEYS) if (has(i)) staged[ranks[i]] = codes[i];
  sum = before;
  FOR_EACH(i, DIGITS_EACH) if (counts[i]) targets[thread * DIGITS_EACH + i] = destination + places[i] - sum, sum += counts[i];
  __syncthreads();
  FOR_EACH(i, KEYS) if (has(i)) codes[i] = staged[thread + i * BLOCK];
  FOR_EACH(i, KEYS) if (has(i)) in_device_memory(targets[digit(codes[i])])[thread + i * BLOCK] = codes[i];
}

template <Level LEVEL, typename... Arguments>
INLINE void scatter_any(const Tile& tile, Arguments... arguments) {
  if (tile.count == TILE_KEYS) scatter_tile<LEVEL, true>(tile, arguments...);
  else scatter_tile<LEVEL, false>(tile, arguments...);
}

// It also clears the next level's counters.
INLINE void scatter_level(key* keys, key* scratch, const Segment* segments, const Tile* tiles, int depth,
                          const Sample* sample, position* cursors, position* next_counters, const Totals* totals) {
  __shared__ unsigned starts[DIGITS];
  __shared__ key* targets[DIGITS];  // from a place in `staged` to one in the destination
  const Tile tile = tiles[blockIdx.x];
  for (position i = (position)blockIdx.x * BLOCK + threadIdx.x; i < totals->counters; i += (position)gridDim.x * BLOCK) next_counters[i] = 0;
  AT_ITS_LEVEL(scatter_any, tile, segments, sample, cursors, keys, scratch, starts, targets);
}

// Two kernels, or the pivot's registers would change the code of the levels that every key takes.
#define SCATTER_KERNEL(name, known_depth)                                                                                   \
  TILE_KERNEL name(key* keys, key* scratch, const Segment* __restrict__ segments, const Tile* __restrict__ tiles, int depth, \
                   const Sample* __restrict__ sample, position* cursors, position* next_counters,                           \
                   const Totals* __restrict__ totals) {                                                                     \
    scatter_level(keys, scratch, segments, tiles, known_depth, sample, cursors, next_counters, totals);                     \
  }
SCATTER_KERNEL(scatter, depth == 1)
SCATTER_KERNEL(scatter_later, 2)
