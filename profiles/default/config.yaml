# Snakemake applies this to every run. Options on the command line take its place.
cores: all
logger: kernelsweep
# A failed job costs no other group its result.
keep-going: true
# The planner checks that each output is whole, and asks again for any that is not.
ignore-incomplete: true
# Builds and receipts have their content in their paths, so other triggers would only repeat jobs.
rerun-triggers: [mtime, params]
# The default scheduler solves a linear program over all waiting jobs after each one.
scheduler: greedy
scheduler-subsample: 64
# kernelsweep holds a lock of its own, which ends with the process even after `kill -9`.
nolock: true
