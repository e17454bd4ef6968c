from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.saved.finalize import finalize
        from qbench.study.plan.tasks import DatasetPlan

    dataset = DatasetPlan.model_validate_json(snakemake.params.task)
    finalize(dataset, snakemake.wildcards.model, files)
