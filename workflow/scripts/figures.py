from pathlib import Path

from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.report.build import figures
        from qbench.study.results.finished import read_plan

    plan = read_plan(Path(snakemake.input.plan))
    figures(plan, snakemake.wildcards.dataset, files, snakemake.threads)
