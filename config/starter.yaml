# yaml-language-server: $schema=schema.json
title: Which gzip level is fastest?
benchmarks:
  my-program:
    suite: command
    # Put your own command here. {level} stands for each value of that axis in turn.
    run: seq 200000 | gzip -{level} | wc -c
    matrix:
      level: [1, 6, 9]
    compare: level              # each is judged against the first
    budget: 5                   # seconds; it stops sooner once the verdicts are clear

    # sources: [main.c]         # to build each variant, in a copy of these files
    # build: cc -O{level} main.c -o main
    # check: 'result: 42'       # what a right run prints
    # metrics:                  # its own timers, in place of the wall time
    #   solve: 'solve took (?P<value>\S+) (?P<unit>\S+)'
    # fail_on: slower           # for CI
