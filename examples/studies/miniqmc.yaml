title: Which of miniQMC's regions loses time as threads grow?
benchmarks:
  miniqmc:
    suite: command
    folder: ~/miniqmc/build     # cmake -DCMAKE_CXX_COMPILER=mpicxx -DQMC_MPI=1 -DCMAKE_BUILD_TYPE=RelWithDebInfo
    run: mpirun bin/miniqmc -g "2 1 1"
    env: {OPENBLAS_NUM_THREADS: 1}
    matrix: {ranks: [1, 2], threads: [1, 2, 4, 8, 16, 32, 48]}
    compare: [ranks, threads]
    scaling: weak
    regions: true
    budget: 30
