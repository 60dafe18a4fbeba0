# The artefacts go to results/builds/, under their keys.
rule build:
    output:
        f"{BUILD}.receipt",
    log:
        f"{BUILD}.log",
    conda:
        ENVIRONMENT
    params:
        stage=campaign.stage,
        request=f"{BUILD}.request",
    message:
        "Building {wildcards.key}"
    shell:
        "{params.stage} build {params.request} {output} 2>{log}"
