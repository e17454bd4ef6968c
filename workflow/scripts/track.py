from qbench.jobs.logged import logged
from qbench.study.plan import Plan

with logged(snakemake.log[0]):
    from qbench.tracking.sync import track

    track(Plan.model_validate_json(snakemake.params.plan))
