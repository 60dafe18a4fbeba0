# The full-size campaign, for a cluster:
#   snakemake --profile slurm --configfile config/full.yaml
# Add -n to see how many jobs and node-hours it takes. docs/slurm.md shows how to name partitions.
benchmarks:
  published-sorts:            # the three textbook bitonic sorts, as they were published
    suite: sort
    matrix:
      backend: cuda
      variant: [v0, v1, v2]
      log2n: [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30]
    compare: variant
    budget: 1200
    timeout: 900

  gpu-sort-ladder:
    suite: sort
    matrix:
      backend: cuda
      variant: [v2, fused, hybrid, cupy]
      log2n: [20, 22, 24, 26, 28, 30]
      memory: [pageable, pinned]
    compare: variant
    budget: 900
    timeout: 900
    # profile: {log2n: 24, memory: pinned}    # these cells again, under Nsight Compute

  gpu-sort-distributions:
    suite: sort
    matrix:
      backend: cuda
      variant: [cupy, hybrid]
      log2n: 28
      distribution: [uniform, sorted, reversed, few-distinct, skewed, zipf]
    compare: variant
    budget: 300

  cpu-sort-ladder:
    suite: sort
    matrix:
      variant: [numpy, plain, fused, hybrid, adaptive]
      log2n: [16, 20, 24, 28]
    exclude: {variant: plain, log2n: 28}
    compare: variant
    budget: 900

  matrix-elements:
    suite: me
    matrix:
      process: [g g > t t~, g g > t t~ g, g g > t t~ g g, g g > t t~ g g g, u u~ > e+ e- g g g g]
      backend: [none, sse4, avx2, 512y, 512z]
    compare: backend
    budget: 300

  gpu-matrix-elements:
    suite: me
    matrix:
      process: [g g > t t~ g g, g g > t t~ g g g, u u~ > e+ e- g g g g]
      backend: cuda
      precision: [double, mixed, single]
      events: 524288
    compare: precision
    budget: 300

  order-of-temporaries:       # is 1.4% real?
    suite: me
    matrix:
      process: g g > t t~ g g
      backend: [avx2, cuda]
      events: [8192, 524288]
      order: [numbered, first-use, shuffle-1]
    tie: [backend, events]
    compare: order
    control: true
    budget: 1800

  event-generation:
    suite: evgen
    matrix:
      process: [g g > t t~ g g g, p p > e+ e- j j j, p p > e+ e- j j j j]
      beams: protons
      scale: clustered
      backend: [none, avx2, cuda]
      events: 200000
    compare: backend
    budget: 1800
    timeout: 1800

  launcher:
    suite: evgen
    matrix:
      process: p p > e+ e- j j j
      backend: [avx2, cuda]
      launcher: [spawn, persistent]
    compare: launcher
    budget: 600

  scale-update:
    suite: evgen
    matrix:
      process: g g > t t~ g g g
      beams: protons
      scale: clustered
      backend: [avx2, cuda]
      scale_update: [scalar, vector]
    compare: scale_update
    headline: scales
    budget: 600

  quantum-monte-carlo:
    suite: overhead
    matrix:
      workload: qmc
      scaling: [weak, strong]
      ranks: 2
      threads: [1, 2, 4, 8, 16, 32, 48]
    compare: threads
    budget: 300

  fixed-costs:
    suite: overhead
    matrix:
      workload: [fork-join, imbalance]
      threads: [1, 2, 4, 8, 16, 32]
    compare: threads
    budget: 120

  gpu-launch:
    suite: overhead
    matrix: {workload: gpu-launch}
