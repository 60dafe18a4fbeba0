# 200 groups that each measure for a second. Run it with --profile slurm.
benchmarks:
  small:
    suite: command
    run: sleep 0.02
    matrix:
      variant: [a, b]
      tens: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
      units: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    compare: variant
    margin: 0.001%              # so that no verdict ends a group early
    budget: 1
