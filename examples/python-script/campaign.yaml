# A Python script that prints JSON. With nothing to build, it runs where it is.
benchmarks:
  lookup:
    suite: command
    folder: examples/python-script
    run: python3 lookup.py {container}
    matrix: {container: [list, set]}
    compare: container
    check: '"found": 500'
    metrics:
      lookup: {json: seconds.lookup, unit: s}
