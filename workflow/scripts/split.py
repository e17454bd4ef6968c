from qbench.jobs.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.splits import split
        from qbench.study.tasks import SplitTask

    split(SplitTask.model_validate_json(snakemake.params.task))
