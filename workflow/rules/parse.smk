rule parse:
    input:
        campaign.measurements,
    output:
        campaign.folder / "parsed.pickle",
    log:
        campaign.folder / "parse.log",
    localrule: True
    conda:
        snakemakes_own
    params:
        stage=campaign.stage(),
        plan=campaign.folder / "plan.pickle",
    message:
        "Parsing"
    shell:
        "{params.stage} parse {params.plan} {output} 2>{log}"
