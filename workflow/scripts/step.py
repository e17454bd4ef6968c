from qbench.orchestration.process import job, run_step

with job(snakemake):
    run_step(snakemake)
