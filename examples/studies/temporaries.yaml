title: Does the order of temporaries change a matrix element's speed?
benchmarks:
  temporaries:
    suite: me
    matrix: {process: g g > t t~ g g, order: [numbered, first-use]}
    compare: order
    control: true
    budget: 90
