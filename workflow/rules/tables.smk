rule tables:
    input:
        campaign.parsed,
    output:
        [report(layout.TABLES / f"{name}.csv", category="Tables") for name in layout.TABLE_NAMES],
    log:
        campaign.folder / "tables.log",
    localrule: True
    conda:
        snakemakes_own
    params:
        stage=campaign.stage(),
        tables=campaign.folder / "tables.pickle",
    message:
        "Writing the tables"
    shell:
        "{params.stage} tables {input} {params.tables} 2>{log}"
