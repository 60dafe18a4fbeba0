# probe -> build -> measure -> parse -> tables -> render


include: "workflow/rules/common.smk"
include: "workflow/rules/probe.smk"
include: "workflow/rules/build.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/parse.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/render.smk"


rule report:
    default_target: True
    input:
        campaign.targets,
    localrule: True


onsuccess:
    campaign.finish()
