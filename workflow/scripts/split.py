from qbench.jobs.logged import logged
from qbench.study.tasks import SplitTask

with logged(snakemake.log[0]):
    from qbench.study.splits import split

    split(SplitTask.model_validate_json(snakemake.params.task))
