MEASURE = Jobs(campaign, "measure", "receipts/{benchmark}/{key}.{n}")


# The samples go to results/raw/. They are not declared, as Snakemake deletes outputs.
rule measure:
    input:
        whatever_their_age(MEASURE),
    output:
        report(MEASURE.output, category="Measurements", subcategory="{benchmark}"),
    log:
        MEASURE.log,
    conda:
        MEASURE.environment
    threads: MEASURE.threads
    resources:
        **MEASURE.resources,
    params:
        launch=MEASURE.launch,
    message:
        "{params.launch.request.title}, as {params.launch.request.reason}"
    shell:
        "exec 2>{log:q}; {params.launch} {resources.try_number}"
