# The default campaign: every suite, in a few minutes on a laptop.
# Cells that this machine cannot run are skipped, with the reason.
benchmarks:
  cpu-sort:
    suite: sort
    matrix:                   # every combination is a cell; a single value is a one-value axis
      backend: native         # none, sse4, avx2, 512y, 512z, native or cuda
      variant: [numpy, fused]
      log2n: [12, 16, 20]     # 2^12 keys, and so on
    compare: variant          # cells that differ only here form a group; the first is the baseline
    budget: 10                # seconds per group at most; a group stops early once it is decided

  gpu-sort:
    suite: sort
    matrix:
      backend: cuda
      variant: [v0, v1, v2, cupy]
      log2n: 22
    compare: variant
    budget: 80

  matrix-elements:
    suite: me
    matrix:
      process: [g g > t t~, g g > t t~ g, g g > t t~ g g]
      backend: [none, sse4, avx2, 512y, 512z]
    compare: backend
    budget: 20

  gpu-matrix-elements:
    suite: me
    matrix:
      process: [g g > t t~, g g > t t~ g g]
      backend: cuda
      events: 262144
    budget: 10

  parallel-regions:
    suite: overhead
    matrix:
      workload: imbalance
      threads: [1, 2]
    compare: threads
    budget: 20
