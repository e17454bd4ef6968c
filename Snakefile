from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.current_basedir}/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/cells.smk"
include: "workflow/rules/scores.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/track.smk"


rule all:
    input:
        all_results,
    localrule: True
    message:
        "Every result is up to date"


onstart:
    handlers.on_start(wiring)


onsuccess:
    handlers.on_success(wiring)


onerror:
    handlers.on_error(wiring)
