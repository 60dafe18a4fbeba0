# A planted imbalance of 25% with two threads, and the fixed cost of a region with its probe.
benchmarks:
  numba:
    suite: overhead
    matrix: {workload: [imbalance, fork-join], threads: [1, 2]}
    compare: threads

  c:
    suite: command
    folder: examples/mpi-openmp
    sources: imbalance.c
    build: "{cc} -g -O2 -fopenmp -o imbalance imbalance.c"
    run: ./imbalance
    matrix: {cc: [gcc, clang]}
    threads: 2
    regions: true
    budget: 0
