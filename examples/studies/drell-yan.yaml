title: With the matrix elements on a GPU, where does Drell-Yan + 4 jets spend its time?
benchmarks:
  drell-yan:
    suite: evgen
    matrix:
      process: p p > e+ e- j j j j
      backend: cuda
      scale: clustered
      scale_update: vector
      launcher: persistent
    budget: 0
    rounds: 2
