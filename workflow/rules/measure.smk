# The raw results go to results/raw/. They are not declared, as Snakemake deletes outputs.
rule measure:
    input:
        campaign.field(MEASURE, "needs"),
    output:
        f"{MEASURE}.receipt",
    log:
        f"{MEASURE}.log",
    conda:
        ENVIRONMENT
    threads: campaign.whole_machine
    resources:
        **campaign.resources(MEASURE),
        may_retry=campaign.may_retry(MEASURE),
    params:
        stage=campaign.stage(MEASURE),
        request=f"{MEASURE}.request",
        title=campaign.field(MEASURE, "title"),
    message:
        "{params.title}"
    shell:
        "exec 2>{log}; {params.stage} measure {params.request} {output} {resources.may_retry} {input}"
