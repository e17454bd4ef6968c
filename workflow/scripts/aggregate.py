from pathlib import Path

from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.results.finished import read_plan
        from qbench.study.steps.aggregate import aggregate

    aggregate(read_plan(Path(snakemake.input.plan)), files)
