# Fails, on every run, while a cell has failed or a verdict meets `fail_on`.
rule gate:
    input:
        rules.render.output.outcome,
    output:
        touch(f"results/{layout.GATE}"),
    log:
        f"results/{layout.log_of(layout.GATE)}",
    retries: 0
    localrule: True
    conda:
        no_environment
    shell:
        "grep -F '\"failed\": false' {input:q} >{log:q}"
