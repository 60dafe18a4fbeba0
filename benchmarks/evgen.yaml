# Where the event generator's time goes.
benchmarks:
  scale-update:
    suite: evgen
    matrix:
      process: [g g > t t~ g g g, u u~ > e+ e- g g g g]
      beams: protons
      scale: clustered
      backend: avx2
      scale_update: [scalar, vector]
    compare: scale_update
    headline: scales
    budget: 150

  launcher:
    suite: evgen
    matrix: {process: p p > e+ e- j j j, scale: clustered, backend: avx2, launcher: [spawn, persistent]}
    compare: launcher
    budget: 90

  four-jets:
    suite: evgen
    matrix: {process: p p > e+ e- j j j j, scale: clustered, backend: avx2, events: 200000}
    budget: 0
