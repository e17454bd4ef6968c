from qbench.jobs.process import importing, job

with job(snakemake.log[0], snakemake.params.n_threads, snakemake.resources.time_limit_seconds):
    with importing():
        from qbench.study.tasks import CellTask
        from qbench.study.train import train

    train(CellTask.model_validate_json(snakemake.params.task))
