TABLES = Jobs(campaign, "tables", "tables")


rule tables:
    input:
        TABLES.inputs,
    output:
        [report(f"results/tables/{name}.csv", category="Tables") for name in layout.TABLE_NAMES],
    log:
        TABLES.log,
    localrule: True
    conda:
        no_environment
    params:
        launch=TABLES.launch,
        state=TABLES.state,
    message:
        "Writing the tables"
    shell:
        "exec 2>{log:q}; {params.launch}"
