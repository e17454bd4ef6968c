from contextlib import chdir
from pathlib import Path

from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.results.finished import read_plan
        from qbench.tracking.sync import track

    plan = read_plan(Path(snakemake.input.plan))
    models = [Path(folder).absolute() for folder in snakemake.input.models]
    # mlflow.db lies beside `results`, also under a module's prefix.
    with chdir(snakemake.params.folder):
        track(plan, files, models)
