# Only with --sdm conda or on a cluster: otherwise Snakemake's own process is what a job would see.
checkpoint probe:
    output:
        f"{PROBE}.json",
    log:
        f"{PROBE}.log",
    conda:
        ENVIRONMENT
    params:
        stage=campaign.stage,
        queries=QUERIES,
    message:
        "Probing the hardware"
    shell:
        "{params.stage} probe {params.queries} {output} 2>{log}"
