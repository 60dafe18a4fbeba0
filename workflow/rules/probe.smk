# Only with --sdm conda or on a cluster: otherwise Snakemake's own process is what a job would see.
rule probe:
    output:
        f"{PROBE}.receipt",
    log:
        f"{PROBE}.log",
    conda:
        ENVIRONMENT
    resources:
        **campaign.resources(PROBE),
    params:
        stage=campaign.stage(PROBE),
        request=f"{PROBE}.request",
        title=campaign.field(PROBE, "title"),
    message:
        "{params.title}"
    shell:
        "exec 2>{log}; {params.stage} probe {params.request} {output}"


# What to build and measure follows from the probes, so Snakemake plans again after them.
checkpoint probed:
    input:
        campaign.probe_receipts,
    output:
        touch(f"{layout.WORK}/{{run}}/probe/{{environment}}.done"),
    localrule: True
