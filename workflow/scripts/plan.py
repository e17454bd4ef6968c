from pathlib import Path

from qbench.orchestration.process import importing, job

with job(snakemake):
    with importing():
        from qbench.support.files import write_text

    write_text(Path(snakemake.output.plan), snakemake.params.text)
