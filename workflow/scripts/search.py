from qbench.orchestration.process import importing, job

with job(snakemake.log[0], snakemake.params.n_threads, snakemake.resources.time_limit_seconds):
    with importing():
        from qbench.study.plan.tasks import CellTask
        from qbench.study.steps.search import search

    search(CellTask.model_validate_json(snakemake.params.task))
