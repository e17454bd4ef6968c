from pathlib import Path

from qbench.orchestration.process import job
from qbench.support.files import write_text

with job(snakemake):
    write_text(Path(snakemake.output.plan), snakemake.params.text)
