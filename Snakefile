# probe -> build -> measure -> parse -> tables -> render


include: "workflow/rules/common.smk"
include: "workflow/rules/probe.smk"
include: "workflow/rules/build.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/parse.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/render.smk"


rule all:
    default_target: True
    input:
        campaign.targets,
    localrule: True


# The same, except that after a run on Slurm it measures nothing on the login node.
rule report:
    input:
        campaign.report_targets,
    localrule: True


onsuccess:
    campaign.finish()


onerror:
    campaign.finish_after_error()
