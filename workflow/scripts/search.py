from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import CellTask
        from qbench.study.steps.search import search

    search(CellTask.model_validate_json(snakemake.params.task), files)
