from qbench.orchestration.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.report.build import build_report
        from qbench.study.plan.planning import Plan

    build_report(Plan.model_validate_json(snakemake.params.plan), snakemake.threads)
