rule track:
    input:
        plan=str(plan.record("plan")),
        scores=scored_results,
        published=published_files,
        weights=weights_to_log,
        models=saved_models,
    output:
        record=str(plan.record("track")),
    log:
        in_study("logs/track.log"),
    priority: AT_ONCE
    localrule: True  # MLflow has one writer, and compute nodes may not reach it
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.track),
        runtime=minutes(needs.track),
    params:
        folder=unrecorded(lambda wildcards: str(wiring.root)),
    message:
        "Copy the results to MLflow"
    script:
        "../scripts/track.py"
