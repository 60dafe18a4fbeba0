PROBE = Jobs(campaign, "probe", "platforms/{probe}.json")


# Only on a cluster or with --sdm conda. What to build and measure follows from its answer.
checkpoint probe:
    output:
        PROBE.output,
    log:
        PROBE.log,
    conda:
        PROBE.environment
    resources:
        **PROBE.resources,
    params:
        launch=PROBE.launch,
    message:
        "{params.launch.request.title}"
    shell:
        "exec 2>{log:q}; {params.launch}"
