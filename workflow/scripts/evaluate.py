from qbench.jobs.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.evaluate import evaluate
        from qbench.study.plan import DatasetPlan

    evaluate(DatasetPlan.model_validate_json(snakemake.params.task))
