# Logs that exist already: a format that is known, and one that needs patterns.
imports:
  spreadsheet: examples/logs/*.csv
  solver:
    files: examples/logs/solver_*.out
    metrics: {elapsed: 'elapsed: (?P<value>\S+) (?P<unit>\S+)'}
    axes: {n: 'solver_n(\d+)', version: 'version (\d+)'}
    check: converged
