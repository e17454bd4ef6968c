from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import DatasetPlan
        from qbench.study.steps.shift import shift

    shift(DatasetPlan.model_validate_json(snakemake.params.task), files)
