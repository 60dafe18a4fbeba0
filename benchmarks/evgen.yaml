# Where the event generator's time goes, and whether its errors hold.
benchmarks:
  three-jets:
    suite: evgen
    matrix: {process: p p > e+ e- j j j, backend: avx2, launcher: [spawn, persistent], seed: [1, 2, 3]}
    compare: launcher
    budget: 0

  seeds:
    suite: evgen
    matrix:
      process: g u > e+ e- u g g g
      backend: avx2
      seed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
    budget: 0
