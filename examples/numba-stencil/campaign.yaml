benchmarks:
  stencil:
    suite: python
    file: examples/numba-stencil/stencil.py
    matrix: {variant: [slices, loops], backend: [none, avx2, native], threads: [1, 2], n: 1000}
    exclude: {variant: slices, threads: 2}
    find: best
