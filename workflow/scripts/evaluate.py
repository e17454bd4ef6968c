from qbench.jobs.logged import logged
from qbench.study.plan import DatasetPlan

with logged(snakemake.log[0]):
    from qbench.study.evaluate import evaluate

    evaluate(DatasetPlan.model_validate_json(snakemake.params.task))
