import functools

import cupy
import numpy as np

SOURCE = """extern "C" __global__ void transpose(const float* a, float* out, int n) {
  __shared__ float tile[TILE][TILE + 1];
  const int x = blockIdx.x % (n / TILE) * TILE, y = blockIdx.x / (n / TILE) * TILE;
  for (int i = threadIdx.x; i < TILE * TILE; i += BLOCK)
    tile[i / TILE][i % TILE] = a[(y + i / TILE) * n + x + i % TILE];
  __syncthreads();
  for (int i = threadIdx.x; i < TILE * TILE; i += BLOCK)
    out[(x + i / TILE) * n + y + i % TILE] = tile[i % TILE][i / TILE];
}"""


def arguments(n, rng):
    return rng.random((n, n), np.float32), np.zeros((n, n), np.float32)


def counts(n):
    return {"bytes": 8 * n * n}


@functools.cache
def kernel(block, tile):
    return cupy.RawKernel(SOURCE, "transpose", (f"-DBLOCK={block}", f"-DTILE={tile}"))


def tiled(a, out, n, block, tile):
    kernel(block, tile)(((n // tile) ** 2,), (block,), (a, out, np.int32(n)))
