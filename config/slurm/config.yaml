# snakemake --profile slurm
executor: slurm
jobs: 50
# The least time between two looks at the queue.
slurm-init-seconds-before-status-checks: 5
latency-wait: 60
# A job that hits a limit is submitted again with twice the time and memory.
retries: 2
