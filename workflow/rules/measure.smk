# The raw results go to results/raw/. They are not declared, as Snakemake deletes outputs.
rule measure:
    input:
        campaign.builds,
    output:
        f"{MEASURE}.receipt",
    log:
        f"{MEASURE}.log",
    conda:
        ENVIRONMENT
    threads: campaign.whole_machine
    params:
        stage=campaign.stage,
        request=f"{MEASURE}.request",
        group=campaign.describe,
    message:
        "Measuring {params.group}"
    shell:
        "{params.stage} measure {params.request} {output} {input} 2>{log}"
