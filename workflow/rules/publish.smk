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
        mem_mb=memory(needs.report),
        runtime=minutes(needs.report),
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
    threads: 0  # it often waits for the disk or a server, so it runs beside the report
    resources:
        mem_mb=memory(needs.track),
        runtime=minutes(needs.track),
    params:
        plan=wiring.plan_json,
    message:
        "Copy the results to MLflow"
    script:
        "../scripts/track.py"
