# Every CPU kernel, through the pipeline and through the library. evgen.yaml has the event generator.
benchmarks:
  sort-shapes:
    suite: sort
    matrix:
      variant: [numpy, adaptive]
      distribution: [uniform, sorted, reversed, few-distinct, skewed, zipf]
      n: [1000, 70001, 3000001]
    compare: variant
    budget: 10

  sort-dtypes:
    suite: sort
    matrix: {variant: [numpy, adaptive], dtype: [int32, uint32, float32, int64, uint64, float64], n: 500001}
    compare: variant
    budget: 10

  sort-backends:
    suite: sort
    matrix: {variant: [numpy, adaptive], backend: [none, sse4, avx2, 512y], dtype: [int32, float64], n: 500001}
    compare: variant
    budget: 10

  sort-variants:
    suite: sort
    matrix: {variant: [numpy, fused, hybrid, adaptive], log2n: [16, 20]}
    compare: variant
    budget: 10

  sort-threads:
    suite: sort
    matrix: {variant: adaptive, log2n: 23, threads: [1, 2]}
    compare: threads
    budget: 15

  me:
    suite: me
    matrix:
      process: [g g > t t~, g g > t t~ g g, u u~ > e+ e- g g g]
      backend: [none, sse4, avx2, 512y, 512z]
    compare: backend
    budget: 8

  first-call:
    suite: command
    folder: benchmarks
    run: python3 first_call.py {kernel}
    matrix: {kernel: [sort, g g > t t~, g g > t t~ g g g]}
    warmup: 1                 # which leaves the build on disk
    threads: 1
    budget: 3
    metrics: {first: 'first (?P<value>\S+) (?P<unit>s)', warm: 'warm (?P<value>\S+) (?P<unit>s)'}

  sort-library:
    suite: command
    folder: benchmarks
    run: python3 sort_wide.py 1000 70001 1000001 {shapes}
    matrix: {shapes: [usual, further]}
    threads: 1
    budget: 0
    metrics:
      speed_over_numpy: {pattern: 'geometric mean ([\d.]+)', better: higher}
      least: {pattern: 'least ([\d.]+)', better: higher}
