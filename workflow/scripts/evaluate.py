from qbench.jobs.process import job

with job(snakemake.log[0]):
    from qbench.study.evaluate import evaluate
    from qbench.study.plan import DatasetPlan

    evaluate(DatasetPlan.model_validate_json(snakemake.params.task))
