# Two commits of one program. First run: sh examples/two-commits/make-repository.sh
benchmarks:
  last-commit:
    suite: command
    folder: results/example-repository
    build: cc -O2 -o sum sum.c
    run: ./sum
    matrix: {rev: [HEAD~1, HEAD]}
    compare: rev
    check: sum = 4194304
    # fail_on: slower             # in CI, this makes the regression fail the run
