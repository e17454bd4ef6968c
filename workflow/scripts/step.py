import os
import sys

# A conda environment holds no qbench.
sys.path.append(os.environ["QBENCH_IMPORT_PATH"])
from qbench.orchestration.process import job, run_step

with job(snakemake):
    run_step(snakemake)
