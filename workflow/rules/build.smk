BUILD = Jobs(campaign, "build", "builds/{key}.{n}")


rule build:
    output:
        report(directory(BUILD.output), patterns=["{file,build|failure}.json"], category="Builds"),
    log:
        BUILD.log,
    conda:
        BUILD.environment
    resources:
        **BUILD.resources,
    params:
        command=BUILD.command,
        title=BUILD.title,
    message:
        "{params.title}"
    shell:
        "exec 2>{log:q}; {params.command}"
