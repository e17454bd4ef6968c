from qbench.orchestration.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.plan.planning import DatasetPlan
        from qbench.study.steps.evaluate import evaluate

    evaluate(DatasetPlan.model_validate_json(snakemake.params.task))
