from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import SplitTask
        from qbench.study.steps.split import split

    split(SplitTask.model_validate_json(snakemake.params.task), files)
