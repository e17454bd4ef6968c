from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import DatasetPlan
        from qbench.study.steps.evaluate import evaluate

    evaluate(DatasetPlan.model_validate_json(snakemake.params.task), files, snakemake.threads)
