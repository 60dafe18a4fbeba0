# A C program that make builds, across flags and sizes.
benchmarks:
  stencil:
    suite: command
    folder: examples/c-flags
    sources: [Makefile, "*.c"]
    build: make OPT={opt}
    run: ./stencil {n}
    matrix: {opt: [O1, O3], n: [1000, 100000]}
    compare: opt
    control: true
    check: PASSED
    metrics:
      kernel:
        pattern: 'kernel time: (?P<value>\S+) (?P<unit>\S+)'
        phase_of: wall
