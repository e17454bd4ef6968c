rule track:
    input:
        plan=str(plan.record("plan")),
        scores=scored_results,
        published=published_files,
        weights=weights_to_log,
        logs=lambda wildcards: logs_of(plan.tasks),
    output:
        record=str(plan.record("track")),
    log:
        in_study("logs/track.log"),
    priority: AT_ONCE
    localrule: True  # MLflow has one writer, and compute nodes may not reach it
    conda:
        ENV
    resources:
        **asked_by("track"),
    params:
        # mlflow.db lies beside `results`, also under a module's prefix.
        **given_to("track", folder=lambda wildcards: str(wiring.root)),
    message:
        "Copy the results to MLflow"
    script:
        "../scripts/step.py"
