"""What the rules run: a module for each, with main(results, job).

Each imports only what it needs: the conda environments have neither pandas nor Snakemake.
"""
