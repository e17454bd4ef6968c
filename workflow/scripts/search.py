from qbench.jobs.process import importing, job

with job(snakemake.log[0], snakemake.params.n_threads, snakemake.resources.time_limit_seconds):
    with importing():
        from qbench.study.search import search
        from qbench.study.tasks import CellTask

    search(CellTask.model_validate_json(snakemake.params.task))
