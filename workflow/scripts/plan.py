import os
import sys
from pathlib import Path

# A conda environment holds no qbench.
sys.path.append(os.environ["QBENCH_IMPORT_PATH"])
from qbench.orchestration.process import job
from qbench.support.files import write_text

with job(snakemake):
    write_text(Path(snakemake.output.plan), snakemake.params.text)
