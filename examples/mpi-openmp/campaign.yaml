# The parallel regions of an MPI + OpenMP program. Needs Open MPI and LLVM's libomp.
benchmarks:
  hybrid:
    suite: command
    folder: examples/mpi-openmp
    sources: imbalance.c
    build: mpicc -g -O2 -fopenmp -DWITH_MPI -o imbalance imbalance.c
    run: mpirun --oversubscribe --bind-to none -np {ranks} ./imbalance
    matrix: {ranks: 2, threads: [1, 2]}
    compare: threads
    scaling: weak
    regions: true
    oversubscribe: true           # so that it also runs on a machine with two cores
    budget: 3
