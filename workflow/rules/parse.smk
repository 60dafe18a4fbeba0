PARSE = Jobs(campaign, "parse", "parsed/{benchmark}.json")


rule parse:
    input:
        PARSE.inputs,
    output:
        PARSE.output,
    log:
        PARSE.log,
    localrule: True
    conda:
        no_environment
    params:
        launch=PARSE.launch,
        state=PARSE.state,
    message:
        "{params.launch.request.title}"
    shell:
        "exec 2>{log:q}; {params.launch}"
