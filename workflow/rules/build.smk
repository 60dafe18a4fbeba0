# The artefacts go to results/builds/, under their keys.
rule build:
    output:
        f"{BUILD}.receipt",
    log:
        f"{BUILD}.log",
    conda:
        ENVIRONMENT
    resources:
        **campaign.resources(BUILD),
    params:
        stage=campaign.stage(BUILD),
        request=f"{BUILD}.request",
        title=campaign.field(BUILD, "title"),
    message:
        "{params.title}"
    shell:
        "exec 2>{log}; {params.stage} build {params.request} {output}"
