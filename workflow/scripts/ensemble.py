from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import DatasetPlan
        from qbench.study.steps.ensemble import ensemble

    dataset = DatasetPlan.model_validate_json(snakemake.params.task)
    ensemble(dataset, snakemake.wildcards.model, int(snakemake.wildcards.repeat), files)
