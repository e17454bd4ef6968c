from qbench.orchestration.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.plan.tasks import DataTask
        from qbench.study.steps.preprocess import prepare

    prepare(DataTask.model_validate_json(snakemake.params.task))
