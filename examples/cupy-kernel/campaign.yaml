benchmarks:
  transpose:
    suite: python
    file: examples/cupy-kernel/transpose.py
    matrix: {variant: tiled, backend: cuda, n: 4096, block: [64, 256, 1024], tile: [16, 32, 64]}
    find: best
    budget: 120
