# snakemake --profile slurm
executor: slurm
jobs: 50
# sacct, the default, hangs on clusters without accounting and after scancel.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
latency-wait: 60
# A job that hits a limit is submitted again with twice the time and memory.
retries: 2
