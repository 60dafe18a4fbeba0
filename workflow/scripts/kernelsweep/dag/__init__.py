"""What the Snakefile calls: the plan, in the terms of Snakemake's rules."""
