from qbench.orchestration.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.plan.planning import Plan
        from qbench.tracking.sync import track

    track(Plan.model_validate_json(snakemake.params.plan))
