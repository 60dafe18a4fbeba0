// The bitonic network on a GPU, one idea per variant:
//   v0  global_step                            one launch per step
//   v1  + sort_blocks, finish_blocks           the steps inside a block share one launch
//   v2  + sort_tiles, finish_tiles             the same in shared memory
//
// A stage merges runs of `run` keys, in steps at distance run/2, run/4, ..., 1. Each thread owns
// one pair of keys, so a block covers a tile of 2 * blockDim.x. The number of keys is a power of
// two.

__device__ __forceinline__ position tile_start() { return 2ull * blockIdx.x * blockDim.x; }

// Order pair number `pair` at this distance. keys[0] is key number `start` of the whole array.
template <typename Position>
__device__ __forceinline__ void exchange(key* keys, position start, Position pair, Position distance, position run) {
  const Position low = 2 * pair - (pair & (distance - 1));
  const bool ascending = ((start + low) & run) == 0;
  const key a = keys[low], b = keys[low + distance];
  if (ascending ? encoded(a) > encoded(b) : encoded(a) < encoded(b)) {
    keys[low] = b;
    keys[low + distance] = a;
  }
}

extern "C" __global__ void global_step(key* keys, position run, position distance) {
  exchange<position>(keys, 0, tile_start() / 2 + threadIdx.x, distance, run);
}

// The steps of one stage that stay inside a tile.
__device__ __forceinline__ void finish_stage(key* tile, position run) {
  for (unsigned distance = run / 2 < blockDim.x ? run / 2 : blockDim.x; distance; distance /= 2) {
    exchange<unsigned>(tile, tile_start(), threadIdx.x, distance, run);
    __syncthreads();
  }
}

__device__ __forceinline__ void first_stages(key* tile) {
  for (unsigned run = 2; run <= 2 * blockDim.x; run *= 2) finish_stage(tile, run);
}

#ifdef V1
extern "C" __global__ void sort_blocks(key* keys) { first_stages(keys + tile_start()); }

extern "C" __global__ void finish_blocks(key* keys, position run) {
  finish_stage(keys + tile_start(), run);
}
#endif

#ifdef V2
__device__ __forceinline__ void copy_tile(key* to, const key* from) {
  to[threadIdx.x] = from[threadIdx.x];
  to[threadIdx.x + blockDim.x] = from[threadIdx.x + blockDim.x];
}

extern "C" __global__ void sort_tiles(key* keys) {
  __shared__ key tile[2 * BLOCK];
  copy_tile(tile, keys + tile_start());
  __syncthreads();
  first_stages(tile);
  copy_tile(keys + tile_start(), tile);
}

extern "C" __global__ void finish_tiles(key* keys, position run) {
  __shared__ key tile[2 * BLOCK];
  copy_tile(tile, keys + tile_start());
  __syncthreads();
  finish_stage(tile, run);
  copy_tile(keys + tile_start(), tile);
}
#endif
