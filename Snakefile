from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.basedir}/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/cells.smk"
include: "workflow/rules/scores.smk"
include: "workflow/rules/publish.smk"


rule all:
    default_target: True
    input:
        wiring.all_records(),
    localrule: True


onstart:
    watch_for_interrupt()
    wiring.stop_polling()
    if wiring.jobs_share_this_python():
        start_server()


onsuccess:
    print_summary(plan)


onerror:
    salvage(plan)
