rule render:
    input:
        rules.tables.output,
    output:
        report(layout.REPORT, category="Report"),
        report(layout.SUMMARY, category="Report"),
        report(directory(layout.FIGURES), patterns=["{name}.svg"], category="Figures"),
    log:
        campaign.folder / "render.log",
    localrule: True
    conda:
        snakemakes_own
    params:
        stage=campaign.stage(),
        tables=campaign.folder / "tables.pickle",
    message:
        "Rendering the report"
    shell:
        "{params.stage} render {params.tables} 2>{log}"
