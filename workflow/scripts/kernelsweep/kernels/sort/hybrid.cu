// `hybrid`: partition by value until a bucket fits a block, which then sorts it (buckets.cu).
//
// A level handles every segment that is still too large: count_digits, place_parts, scatter. No
// level keeps the order of equal digits, so atomic adds can rank the keys. A segment's digits divide
// the range that its keys can have, and those of the first level follow a sample. So skewed keys
// cost levels, not failures. Between the first level and the buckets, the arrays hold codes.

constexpr int TILE_KEYS = BLOCK * KEYS, DIGITS_EACH = (DIGITS + BLOCK - 1) / BLOCK;
constexpr int WANTED_KEYS = BUCKET_KEYS * 92 / 100;  // in a bucket, with room for chance
constexpr unsigned FEWEST_DIGITS = 8;
constexpr int CELL_BITS = 9, CELLS = 1 << CELL_BITS, SAMPLES_EACH = 16;
enum Action : unsigned { SCATTER, FILL_IN, NOTHING };

struct Segment {
  position start, count;
  position lowest, highest;  // of its codes, once they are counted
  unsigned first_tile, first_counter, digits, in_scratch, action;
  Scale scale;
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
// as many digits as its share of the sample.
struct Sample {
  key lowest, highest;
  unsigned is_uneven, cells[CELLS];  // the first digit << 16 | their number
};
static_assert(sizeof(Segment) <= 80 && sizeof(Tile) == 16 && sizeof(Sample) <= 4096, "the host allocates these");

enum Level { LATER, FIRST, FIRST_UNEVEN };

template <Level LEVEL>
struct Digit {
  Scale scale;
  key lowest, highest;
  const unsigned* cells;

  INLINE Digit(const Scale& scale, const Sample* sample) : scale(scale) {
    if (LEVEL != LATER) lowest = sample->lowest, highest = sample->highest;
    if constexpr (LEVEL == FIRST_UNEVEN) {
      __shared__ unsigned copy[CELLS];
      for (int cell = threadIdx.x; cell < CELLS; cell += BLOCK) copy[cell] = sample->cells[cell];
      cells = copy;  // to be read after a barrier
    }
  }
  INLINE static key code(key stored) { return LEVEL == LATER ? stored : encoded(stored); }
  INLINE unsigned operator()(key code) const {
    if (LEVEL != LATER) code = min(max(code, lowest), highest);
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
INLINE void queue(position start, position count, unsigned in_scratch, key low, key high, unsigned fewest_digits,
                  Segment* segments, Totals* totals) {
  unsigned digits = min(max(count / WANTED_KEYS + 2, (position)fewest_digits), (position)DIGITS);
  if (high - low < digits) digits = high - low + 1;  // one for each value
  const position before = atomicAdd(&totals->queued, 1ull << 32 | tiles_of(start, count));
  const unsigned first_counter = atomicAdd(&totals->counters, (position)digits);
  segments[before >> 32] = {start,  count,      low == high ? low : LAST,       low == high ? high : 0,
                            (unsigned)before,   first_counter, digits, in_scratch, low == high ? FILL_IN : SCATTER,
                            Scale(low, high - low, digits)};
  atomicAdd(&totals->keys, count);
}

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK)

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
  unsigned own[CELLS_EACH], sum = 0;
  bool is_uneven = false;
  FOR_EACH(i, CELLS_EACH) {
    const int cell = threadIdx.x * CELLS_EACH + i;
    sum += own[i] = cell < CELLS ? weights[cell] : 0;
    is_uneven |= own[i] > 2 * SAMPLES / spanned + 12;
  }
  sum = sum_before(sum);
  FOR_EACH(i, CELLS_EACH) {
    const unsigned cell = threadIdx.x * CELLS_EACH + i, first = sum * uneven_digits / SAMPLES;
    if (cell < CELLS) sample->cells[cell] = first << 16 | ((sum += own[i]) * uneven_digits / SAMPLES - first);
  }
  is_uneven = __syncthreads_or(is_uneven);
  if (threadIdx.x) return;
  sample->lowest = lowest, sample->highest = highest, sample->is_uneven = is_uneven;
  segments[0] = {0, count, LAST, 0, 0, 0, is_uneven ? uneven_digits : even_digits, 0, SCATTER,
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
    const Digit<LEVEL> digit(segment.scale, sample);
    const position start = segment.start, stop = start + segment.count;
    const unsigned first_tile = segment.first_tile, last = min(end, first_tile + tiles_of(start, segment.count));
    const bool is_counted = segment.action == SCATTER;
    const key* array = segment.in_scratch ? scratch : keys;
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

#define AT_ITS_LEVEL(function, ...)                              \
  if (!is_first) function<LATER>(__VA_ARGS__);                   \
  else if (sample->is_uneven) function<FIRST_UNEVEN>(__VA_ARGS__); \
  else function<FIRST>(__VA_ARGS__)

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT(BLOCK))
count_digits(const key* keys, const key* scratch, Segment* segments, unsigned segment_count, unsigned tile_count,
             unsigned span, int is_first, const Sample* sample, Tile* tiles, position* counters, Totals* totals) {
  __shared__ unsigned own_counts[DIGITS];
  if (blockIdx.x == 0 && threadIdx.x == 0) *totals = {};
  AT_ITS_LEVEL(count_tiles, keys, scratch, segments, segment_count, tile_count, span, sample, tiles, counters, own_counts);
}

// Pack neighbouring parts into buckets as long as they fit, since a small one costs as much as a full one.
INLINE void list_buckets(const Segment& s, const unsigned* sizes, Bucket* packed, Bucket* buckets, Totals* totals,
                         const position* starts) {
  __shared__ unsigned count;
  __shared__ position first;
  if (threadIdx.x == 0) {
    unsigned number = 0, filled = 0;
    position start = 0;
#pragma unroll 4
    for (unsigned d = 0; d < s.digits; ++d) {
      const unsigned size = sizes[d];
      if (filled && filled + size > BUCKET_KEYS) packed[number++] = {start, filled, !s.in_scratch}, filled = 0;
      if (!filled) start = starts[d];
      if (size <= BUCKET_KEYS) filled += size;
    }
    if (filled) packed[number++] = {start, filled, !s.in_scratch};
    count = number, first = atomicAdd(&totals->buckets, (position)number);
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += BLOCK) buckets[first + i] = packed[i];
}

// Turn a segment's counts into the places where its parts start, and queue the parts.
template <Level LEVEL>
INLINE void place(Segment& stored, const Sample* sample, position* counters, Segment* next, Totals* totals,
                  unsigned* sizes, position* starts) {
  const Segment s = stored;
  const Digit<LEVEL> digit(s.scale, sample);
  __syncthreads();
  const key lowest = s.lowest, highest = s.highest;
  if (lowest == highest || (LEVEL == LATER && digit(lowest) == digit(highest))) {
    if (threadIdx.x) return;
    stored.action = lowest == highest ? FILL_IN : NOTHING;
    if (lowest != highest) queue(s.start, s.count, s.in_scratch, lowest, highest, UNEVEN_DIGITS, next, totals);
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
      queue(start, counts[i], !s.in_scratch, low, high, is_tail ? DIGITS : LEVEL == FIRST ? FEWEST_DIGITS : UNEVEN_DIGITS, next, totals);
    }
    counters[s.first_counter + d] = starts[d] = start;
    sizes[d] = min(counts[i], BUCKET_KEYS + 1ull);
    start += counts[i];
  }
}

// The last block to finish writes the totals to the host's memory. A copy would hold up the stream.
KERNEL place_parts(Segment* segments, int is_first, const Sample* sample, position* counters, Segment* next, Bucket* buckets,
                   Totals* totals, Totals* on_host) {
  __shared__ unsigned sizes[DIGITS];
  __shared__ position starts[DIGITS];
  __shared__ Bucket packed[DIGITS];
  Segment& segment = segments[blockIdx.x];
  AT_ITS_LEVEL(place, segment, sample, counters, next, totals, sizes, starts);
  __syncthreads();
  if (const Segment s = segment; s.action == SCATTER) list_buckets(s, sizes, packed, buckets, totals, starts);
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
    key* own = keys + (LEVEL == LATER ? tile.source - array : (position)blockIdx.x * TILE_KEYS) + thread;
    FOR_EACH(i, KEYS) if (segment.action == FILL_IN && has(i)) own[i * BLOCK] = value;
    return;
  }
  const Digit<LEVEL> digit(segment.scale, sample);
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
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT(BLOCK))
scatter(key* keys, key* scratch, const Segment* __restrict__ segments, const Tile* __restrict__ tiles, int is_first,
        const Sample* __restrict__ sample, position* cursors, position* next_counters, const Totals* __restrict__ totals) {
  __shared__ unsigned starts[DIGITS];
  __shared__ key* targets[DIGITS];  // from a place in `staged` to one in the destination
  const Tile tile = tiles[blockIdx.x];
  for (position i = (position)blockIdx.x * BLOCK + threadIdx.x; i < totals->counters; i += (position)gridDim.x * BLOCK) next_counters[i] = 0;
  AT_ITS_LEVEL(scatter_any, tile, segments, sample, cursors, keys, scratch, starts, targets);
}
