title: Which CUDA sort wins at which size, and how much is transfer?
benchmarks:
  sorts:
    suite: sort
    matrix:
      backend: cuda
      variant: [v0, v1, v2, fused, hybrid]
      log2n: [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30]
    compare: variant
