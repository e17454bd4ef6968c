rule plan:
    output:
        plan=str(plan.record("plan")),
    log:
        in_study("logs/plan.log"),
    priority: AT_ONCE
    localrule: True
    conda:
        CPU_ENV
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
        results=wiring.scored_files,
    output:
        record=in_study("scores/{dataset}.json"),
        splits=in_study("splits/{dataset}.parquet"),
    log:
        in_study("logs/evaluate/{dataset}.log"),
    priority: AT_ONCE
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.evaluate, wiring.dataset),
        runtime=minutes(needs.evaluate, wiring.dataset),
    params:
        key=key_of(wiring.dataset),
        task=as_json(wiring.dataset),
    message:
        "Score the models on {wildcards.dataset}"
    script:
        "../scripts/evaluate.py"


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
        CPU_ENV
    resources:
        mem_mb=memory(needs.aggregate),
        runtime=minutes(needs.aggregate),
    message:
        "Write metrics.csv and the verdicts"
    script:
        "../scripts/aggregate.py"
