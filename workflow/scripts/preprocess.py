from qbench.jobs.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.prepare import prepare
        from qbench.study.tasks import DataTask

    prepare(DataTask.model_validate_json(snakemake.params.task))
