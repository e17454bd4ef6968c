from qbench.jobs.logged import logged
from qbench.study.tasks import CellTask

task = CellTask.model_validate_json(snakemake.params.task)
with logged(snakemake.log[0], task.recipe.threads, snakemake.resources.time_limit_seconds):
    from qbench.study.search import search

    search(task)
