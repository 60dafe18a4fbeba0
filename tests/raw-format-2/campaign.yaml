# The campaign that wrote raw/, beside this file: first with `rounds: 2`, and then as it stands.
benchmarks:
  own:
    suite: command
    run: printf 'pack took {ms}.%02d ms\nunpack took 40.00 ms\n' $KERNELSWEEP_ROUND
    matrix: {ms: [100, 150]}
    compare: ms
    budget: 0
    rounds: 12
    metrics: {took: '(?P<name>\w+) took (?P<value>\S+) (?P<unit>\S+)'}
