# The CPU sorts beside numpy.sort, on uniform 32-bit keys.
benchmarks:
  beside-numpy:
    suite: sort
    matrix: {variant: [numpy, fused, hybrid], log2n: [16, 20, 24]}
    compare: variant

  warm-call:
    suite: command
    folder: benchmarks
    run: python3 sort_call.py {variant} {log2n}
    matrix: {variant: [numpy, hybrid], log2n: [16, 20, 24]}
    compare: variant
    threads: 1
    metrics: {sorting: '(?P<value>\S+) (?P<unit>s)$'}

  threads:
    suite: sort
    matrix: {variant: [hybrid, fused], log2n: 24, threads: [1, 2]}
    compare: threads
