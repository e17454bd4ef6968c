from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import DatasetPlan
        from qbench.study.steps.importance import importance

    task = DatasetPlan.model_validate_json(snakemake.params.task)
    importance(task, files, snakemake.params.time_limit)
