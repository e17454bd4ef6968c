rule report:
    input:
        aggregate=rules.aggregate.output.record,
    output:
        record=plan.record("report"),
        page=in_study("report.html"),
    log:
        in_study("logs/report.log"),
    conda:
        CPU_ENV
    threads: 2
    resources:
        mem_mb=growing(1500),
        runtime=growing(10),
    params:
        plan=wiring.plan_json,
    message:
        "Draw the figures and write the report"
    script:
        "../scripts/report.py"


rule track:
    input:
        aggregate=rules.aggregate.output.record,
    output:
        record=plan.record("track"),
    log:
        in_study("logs/track.log"),
    localrule: True  # MLflow has one writer, and compute nodes may not reach it
    conda:
        CPU_ENV
    resources:
        mem_mb=600,
        runtime=30,
    params:
        plan=wiring.plan_json,
    message:
        "Copy the results to MLflow"
    script:
        "../scripts/track.py"
