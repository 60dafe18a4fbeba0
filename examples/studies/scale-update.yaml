title: Is the scale update worth vectorising?
benchmarks:
  scale-update:
    suite: evgen
    matrix:
      process: [g g > t t~ g g g, u u~ > e+ e- g g g g]
      beams: protons
      scale: clustered
      backend: avx2
      events: 50000
      scale_update: [scalar, vector]
    compare: scale_update
    headline: scales
    budget: 40
