# The best of 24 ways to compile the stencil of ../c-flags.
benchmarks:
  flags:
    suite: command
    folder: examples/c-flags
    sources: stencil.c
    build: cc -{level} -f{unroll} -f{vectors} -m{processor}=native stencil.c -o stencil
    run: ./stencil 1000
    matrix:
      level: [O1, O2, O3]
      unroll: [no-unroll-loops, unroll-loops]
      vectors: [no-tree-vectorize, tree-vectorize]
      processor: [tune, arch]
    find: best
    budget: 20
    check: PASSED
    metrics:
      kernel: 'kernel time: (?P<value>\S+) (?P<unit>\S+)'
