# probe -> build -> measure -> parse -> tables -> render -> gate


include: "workflow/rules/common.smk"
include: "workflow/rules/probe.smk"
include: "workflow/rules/build.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/parse.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/render.smk"
include: "workflow/rules/gate.smk"


campaign.open(rules.render.output.report, GIVEN_CONFIG)
EVERYTHING = [missing_probes, *rules.tables.output, *rules.render.output, *rules.gate.output]


rule all:
    default_target: True
    input:
        EVERYTHING,
    localrule: True


# The same, except that it measures nothing after a run on a cluster, or without the sources.
rule report:
    input:
        EVERYTHING,
    localrule: True


onerror:
    campaign.progress.report_despite_errors(logger)
