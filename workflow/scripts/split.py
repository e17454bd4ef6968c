from qbench.orchestration.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.plan.tasks import SplitTask
        from qbench.study.steps.split import split

    split(SplitTask.model_validate_json(snakemake.params.task))
