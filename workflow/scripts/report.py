from qbench.jobs.logged import logged
from qbench.study.plan import Plan

with logged(snakemake.log[0]):
    from qbench.report.build import build_report

    build_report(Plan.model_validate_json(snakemake.params.plan), snakemake.threads)
