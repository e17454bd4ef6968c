from qbench.orchestration.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.plan.planning import Plan
        from qbench.study.steps.aggregate import aggregate

    aggregate(Plan.model_validate_json(snakemake.params.plan))
