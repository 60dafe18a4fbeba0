"""What the Snakemake rules ask and call: the only package that knows every stage."""
