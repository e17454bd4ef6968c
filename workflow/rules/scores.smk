rule plan:
    output:
        plan=str(plan.record("plan")),
    log:
        in_study("logs/plan.log"),
    priority: AT_ONCE
    localrule: True
    conda:
        ENV
    resources:
        mem_mb=200,
        runtime=2,
    params:
        key=make_key(wiring.plan_text),
        text=unrecorded(lambda wildcards: wiring.plan_text),
    message:
        "Write down the study's plan"
    script:
        "../scripts/plan.py"


rule evaluate:
    input:
        results=files_to_score,
    output:
        record=in_study("scores/{dataset}.json"),
    log:
        in_study("logs/evaluate/{dataset}.log"),
    priority: AT_ONCE
    conda:
        ENV
    threads: CLOSING_PROCESSES
    resources:
        **asked_by("evaluate"),
    params:
        **given_to("evaluate"),
        n_processes=lambda wildcards, threads: threads,
    message:
        "Score the models on {wildcards.dataset}"
    script:
        "../scripts/step.py"


rule importance:
    input:
        results=files_to_shuffle,
    output:
        record=in_study("importance/{dataset}.json"),
    log:
        in_study("logs/importance/{dataset}.log"),
    priority: AT_ONCE
    conda:
        ENV
    resources:
        **asked_by("importance"),
    params:
        **given_to("importance", time_limit=lambda wildcards: SCHEDULE and SCHEDULE.limit),
    message:
        "Measure the importance of the columns of {wildcards.dataset}"
    script:
        "../scripts/step.py"


use rule importance as learning_curve with:
    output:
        record=in_study("learning_curve/{dataset}.json"),
    log:
        in_study("logs/learning_curve/{dataset}.log"),
    resources:
        **asked_by("learning_curve"),
    params:
        **given_to("learning_curve", time_limit=lambda wildcards: SCHEDULE and SCHEDULE.limit),
    message:
        "Fit the chosen model on fewer rows of {wildcards.dataset}"


rule shift:
    input:
        results=files_to_shift,
    output:
        record=in_study("shift/{dataset}.json"),
        predictions=in_study("shift/{dataset}.parquet"),
    log:
        in_study("logs/shift/{dataset}.log"),
    wildcard_constraints:
        dataset=shifted_datasets("table"),
    priority: AT_ONCE
    conda:
        ENV
    resources:
        **asked_by("shift"),
    params:
        **given_to("shift"),
    message:
        "Score the models on {wildcards.dataset} under shift"
    script:
        "../scripts/step.py"


use rule shift as shift_gpu with:
    wildcard_constraints:
        dataset=shifted_datasets("images"),
    resources:
        **asked_by("shift"),
        gpu=1,


rule aggregate:
    input:
        plan=str(plan.record("plan")),
        scores=[str(dataset.record) for dataset in plan.datasets.values()],
    output:
        record=str(plan.record("aggregate")),
        metrics=report(in_study("metrics.csv"), category="Study"),
        verdicts=report(in_study("verdicts.json"), category="Study"),
        study=report(in_study("study.yaml"), category="Study"),
        comparison=[report(in_study("comparison.csv"), category="Study")] * bool(plan.reference),
    log:
        in_study("logs/aggregate.log"),
    localrule: True
    conda:
        ENV
    resources:
        **asked_by("aggregate"),
    params:
        **given_to("aggregate"),
    message:
        "Write metrics.csv and the verdicts"
    script:
        "../scripts/step.py"
