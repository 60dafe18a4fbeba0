RENDER = Jobs(campaign, "render", "report.html")


rule render:
    input:
        RENDER.inputs,
    output:
        report=report("results/report.html", category="Report"),
        summary=report("results/summary.md", category="Report"),
        figures=report(directory("results/figures"), patterns=["{name}.svg"], category="Figures"),
        outcome="results/outcome.json",
    log:
        RENDER.log,
    localrule: True
    conda:
        no_environment
    params:
        launch=RENDER.launch,
        state=RENDER.state,
    message:
        "Rendering the report"
    shell:
        "exec 2>{log:q}; {params.launch}"
