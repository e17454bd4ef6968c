# snakemake --profile profiles/slurm
# docs/cluster.md says what to change for your cluster.
executor: slurm
jobs: 100 # in the queue at once
local-cores: 2 # downloads, splits and MLflow stay on the submitting host
retries: 2 # the second attempt asks for twice the memory and time, the third for three times
latency-wait: 60 # seconds for a job's files to show on a shared file system

# The most that one job may ask for, also on a retry. Set these to your partition's limits.
# resources:
#   mem_mb: 64000
#   runtime: 1440 # minutes
set-resource-scopes:
  runtime: local # or the cap would apply to the sum of all jobs in the queue

default-resources:
  mem_mb: 1000
  runtime: 10
  # slurm_account: my_project
  # slurm_partition: cpu

set-resources:
  search_gpu: &gpu_jobs
    slurm_partition: gpu
  train_gpu: *gpu_jobs
  embed: *gpu_jobs
  shift_gpu: *gpu_jobs
