rule evaluate:
    input:
        records=wiring.scored_records,
    output:
        record=in_study("scores/{dataset}.json"),
    log:
        in_study("logs/evaluate/{dataset}.log"),
    priority: AT_ONCE
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.evaluate, wiring.dataset),
        runtime=minutes(needs.evaluate, wiring.dataset),
    params:
        task=as_json(wiring.dataset),
    message:
        "Score the models on {wildcards.dataset}"
    script:
        "../scripts/evaluate.py"


rule aggregate:
    input:
        scores=[dataset.record for dataset in plan.datasets.values()],
    output:
        record=plan.record("aggregate"),
        metrics=in_study("metrics.csv"),
        verdicts=in_study("verdicts.json"),
        study=in_study("study.yaml"),
    log:
        in_study("logs/aggregate.log"),
    localrule: True
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.aggregate),
        runtime=minutes(needs.aggregate),
    params:
        plan=wiring.plan_json,
    message:
        "Write metrics.csv and the verdicts"
    script:
        "../scripts/aggregate.py"
