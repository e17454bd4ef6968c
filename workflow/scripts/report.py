from pathlib import Path

from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.report.build import report
        from qbench.study.results.finished import read_plan

    report(read_plan(Path(snakemake.input.plan)), files)
