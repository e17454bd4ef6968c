from qbench.jobs.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.aggregate import aggregate
        from qbench.study.plan import Plan

    aggregate(Plan.model_validate_json(snakemake.params.plan))
