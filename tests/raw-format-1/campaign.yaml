# The campaign that wrote raw/, beside this file.
benchmarks:
  sorts: {suite: sort, matrix: {variant: [numpy, fused], log2n: 8, repeats: 1}, compare: variant, budget: 0}
  elements: {suite: me, matrix: {process: g g > t t~, events: 64}, budget: 0}
  events: {suite: evgen, matrix: {process: g g > t t~, events: 1000}, budget: 0}
  regions: {suite: overhead, matrix: {workload: qmc}, budget: 0}
  own:
    suite: command
    run: printf 'took {ms}.00 ms \377\n'; test {ms} != 0
    matrix: {ms: [100, 110, 0]}
    compare: ms
    metrics: {took: 'took (?P<value>\S+) (?P<unit>\S+)'}
