from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import DataTask
        from qbench.study.steps.embed import embed

    embed(DataTask.model_validate_json(snakemake.params.task), files)
