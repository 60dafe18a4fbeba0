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
        launch=BUILD.launch,
    message:
        "{params.launch.request.title}"
    shell:
        "exec 2>{log:q}; {params.launch}"
