# The default campaign: every suite, in a few minutes on a laptop.
# Cells that this machine cannot run are skipped, with the reason.
title: Sorts, matrix elements, event generation and parallel regions
benchmarks:
  cpu-sort:
    suite: sort
    matrix:                   # every combination is a cell; a single value is a one-value axis
      backend: native         # none, sse4, avx2, 512y, 512z, native or cuda
      variant: [numpy, fused, adaptive]
      log2n: [16, 18, 20]     # 2^16 keys, and so on
    compare: variant          # cells that differ only here form a group; the first is the baseline
    budget: 25                # seconds per group at most; a group stops early once it is decided

  gpu-sort:
    suite: sort
    matrix:
      backend: cuda
      variant: [v0, v1, v2]
      log2n: 22
    compare: variant
    budget: 45

  gpu-sort-beside-cupy:
    suite: sort
    matrix:
      backend: cuda
      variant: [cupy, fused, hybrid]
      log2n: 24
    compare: variant
    budget: 60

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

  event-generation:
    suite: evgen
    matrix:
      process: g g > t t~ g g
      beams: protons
      scale: clustered
      backend: [none, native, cuda]
      events: 100000
    compare: backend
    budget: 30

  gpu-launch:
    suite: overhead
    matrix: {workload: gpu-launch}
    budget: 5

  parallel-regions:
    suite: overhead
    matrix:
      workload: [imbalance, qmc]
      threads: [1, 2]
    compare: threads
    budget: 30
