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
        command=PARSE.command,
        title=PARSE.title,
        state=PARSE.state,
    message:
        "{params.title}"
    shell:
        "exec 2>{log:q}; {params.command}"
