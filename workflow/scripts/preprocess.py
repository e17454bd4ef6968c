from qbench.jobs.logged import logged
from qbench.study.tasks import DataTask

with logged(snakemake.log[0]):
    from qbench.study.prepare import prepare

    prepare(DataTask.model_validate_json(snakemake.params.task))
