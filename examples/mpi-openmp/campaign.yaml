# The parallel regions of an MPI + OpenMP program. Needs Open MPI and LLVM's libomp.
# Cells that the machine has no room for are skipped. For two nodes, add --profile slurm.
benchmarks:
  hybrid:
    suite: command
    folder: examples/mpi-openmp
    sources: imbalance.c
    build: mpicc -g -O2 -fopenmp -DWITH_MPI -o imbalance imbalance.c
    run: mpirun ./imbalance       # or, on Slurm: srun ./imbalance
    matrix: {nodes: [1, 2], ranks: [1, 2], threads: [1, 2]}
    compare: [nodes, ranks, threads]
    scaling: weak
    regions: true
    budget: 3
